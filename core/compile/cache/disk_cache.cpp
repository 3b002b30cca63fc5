#include "core/compile/cache/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "core/compile/limits.hpp"
#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/process.hpp"
#include "core/support/settings.hpp"

namespace gpucore {
namespace {

constexpr std::string_view kEntrySuffix = ".kernel";
constexpr std::string_view kNoteSuffix = ".tuning";
constexpr SealedFormat kNote{.magic = "\x89GPUN\r\n\x1A", .version = 1};
constexpr std::chrono::nanoseconds kAbandonedAfter = std::chrono::minutes(10);

// Measuring a full cache takes longer than a compile, so it is done once for every 1/256 of the limit that is
// written, on average. Trimming leaves 1/16 free, which the writes in between all but never exceed.
constexpr uint64_t kTrimsPerLimit = 256;
constexpr uint64_t kHeadroomShare = 16;

std::string default_cache_folder() {
  if (auto folder = setting_text(Setting::cache_dir)) return *folder;
  // The XDG specification has relative paths ignored.
  const auto base = environment_text("XDG_CACHE_HOME");
  if (base && base->starts_with('/')) return path_within(*base, "gpucore");
  const auto home = environment_text("HOME");
  return home ? path_within(*home, ".cache/gpucore") : "";
}

std::chrono::nanoseconds time_of_day() { return std::chrono::system_clock::now().time_since_epoch(); }

// With an explicit time, as the kernel's own stamps are too coarse to order entries by.
void mark_as_used(const std::string& path) {
  const auto now = time_of_day();
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now);
  const timespec stamp{.tv_sec = seconds.count(), .tv_nsec = (now - seconds).count()};
  utimensat(AT_FDCWD, path.c_str(), std::array{stamp, stamp}.data(), 0);
}

bool only_we_can_write(const FileStatus& status) {
  return status.owner == geteuid() && (status.permissions & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

DiskCache::DiskCache(const std::optional<std::string>& folder, uint64_t limit)
    : folder_(folder && !folder->empty() ? *folder : default_cache_folder()), limit_(limit) {
  // The process may change its working folder later.
  if (!folder_.empty()) attempt([&] { folder_ = absolute_path(folder_); });
}

std::string DiskCache::path_of(const Digest& key, std::string_view suffix) const {
  return text(folder_, "/", key.hex(), suffix);
}

// Entries are code that will run, so whoever can write them must be this user.
std::string DiskCache::distrust() const {
  const auto status = file_status(folder_);
  if (!status || only_we_can_write(*status)) return "";
  if (status->owner != geteuid()) {
    return text(
        folder_,
        " belongs to another user, so it is not trusted; set GPUCORE_CACHE_DIR to a folder of your own");
  }
  return text("other users can write to ", folder_, ", so it is not trusted; run chmod 700 on it");
}

void DiskCache::prepare_folder() const {
  create_folders(folder_, S_IRWXU);
  if (const std::string reason = distrust(); !reason.empty()) fail(ErrorKind::io, reason);
}

std::optional<CacheEntry> DiskCache::find(std::string_view key) const {
  std::optional<CacheEntry> found;
  read(key, kEntrySuffix, [&](std::string_view bytes) {
    if (auto entry = CacheEntry::from_bytes(bytes); entry.key == key) found = std::move(entry);
  });
  return found;
}

void DiskCache::store(const CacheEntry& entry) {
  write(entry.key, kEntrySuffix, [&] { return entry.to_bytes(); });
}

std::optional<std::string> DiskCache::find_note(std::string_view key) const {
  std::optional<std::string> found;
  read(key, kNoteSuffix, [&](std::string_view bytes) {
    if (ByteReader reader(kNote.open(bytes)); reader.string() == key) found = reader.string();
  });
  return found;
}

void DiskCache::store_note(std::string_view key, std::string_view note) {
  write(key, kNoteSuffix, [&] {
    ByteWriter payload;
    payload.string(key);
    payload.string(note);
    return kNote.seal(payload.take());
  });
}

// `decode` throws if the file is damaged.
void DiskCache::read(std::string_view key, std::string_view suffix,
                     FunctionRef<void(std::string_view)> decode) const {
  attempt([&] {
    if (is_off() || !distrust().empty()) return;
    const std::string path = path_of(Digest(key), suffix);
    FileStatus status;
    const auto bytes = read_file_if_present(path, kMostImageBytes, &status);
    // The folder could have been swapped since it was checked, but not the file that was read.
    if (!bytes || !only_we_can_write(status)) return;
    decode(*bytes);
    mark_as_used(path);
  });
}

void DiskCache::write(std::string_view key, std::string_view suffix, FunctionRef<std::string()> encode) {
  if (is_off()) return;
  std::string failure;
  try {
    const std::string bytes = encode();
    if (bytes.size() > limit_ - limit_ / kHeadroomShare) return;
    prepare_folder();
    const Digest digest(key);
    const std::string path = path_of(digest, suffix);
    // A folder or a link in the entry's place would otherwise stay in the way for good.
    if (!is_file(path)) std::remove(path.c_str());
    // Not made durable: the checksum catches what a power cut leaves.
    write_file_atomically(path, bytes, {.permissions = S_IRUSR | S_IWUSR, .durable = false});
    mark_as_used(path);
    // The digest serves as the die, so that processes need share no count.
    if (ByteReader(digest.view()).at<uint64_t>(8) % (limit_ / kTrimsPerLimit + 1) < bytes.size()) trim();
  } catch (const Error& error) {
    failure = error.what();
    // On a full disk, this may make room for the next one.
    attempt([&] { trim(); });
  }
  const std::lock_guard lock(mutex_);
  store_failure_ = std::move(failure);
}

std::vector<DiskCache::File> DiskCache::files() const {
  std::vector<File> found;
  if (folder_.empty() || !distrust().empty()) return found;
  for (const auto& name : list_folder(folder_)) {
    const std::string_view suffix = std::string_view(name).substr(std::min(name.size(), 2 * sizeof(Digest)));
    const bool is_entry = suffix == kEntrySuffix || suffix == kNoteSuffix;
    if (!is_entry && !(name.starts_with('.') && name.ends_with(kUnfinishedSuffix))) continue;
    std::string path = path_within(folder_, name);
    if (const auto status = file_status(path))
      found.push_back({std::move(path), status->size, status->modified_ns, !is_entry});
  }
  return found;
}

void DiskCache::trim() const {
  auto all = files();
  std::sort(all.begin(), all.end(), [](const File& a, const File& b) { return a.used_ns > b.used_ns; });
  const int64_t abandoned_before = (time_of_day() - kAbandonedAfter).count();
  uint64_t total = 0;
  for (const File& file : all) {
    if (!file.is_unfinished) total += file.size;
    if (file.is_unfinished ? file.used_ns < abandoned_before : total > limit_ - limit_ / kHeadroomShare) {
      unlink(file.path.c_str());
    }
  }
}

std::string DiskCache::path_for_passing_file() const {
  if (is_off() || !attempt([&] { prepare_folder(); })) return "";
  return text(folder_, "/.", gettid(), "-", time_of_day().count(), kUnfinishedSuffix);
}

void DiskCache::clear() const {
  precompiled_headers_.clear();
  for (const File& file : files()) unlink(file.path.c_str());
}

DiskCache::Usage DiskCache::usage() const {
  Usage usage;
  for (const File& file : files()) {
    if (!file.is_unfinished) usage = {usage.entries + 1, usage.bytes + file.size};
  }
  return usage;
}

std::string DiskCache::problem() const {
  if (limit_ == 0) return "the disk cache is turned off";
  if (folder_.empty())
    return "none of GPUCORE_CACHE_DIR, XDG_CACHE_HOME and HOME is set; set one to a folder";
  try {
    prepare_folder();
  } catch (const Error& error) {
    return error.what();
  }
  if (faccessat(AT_FDCWD, folder_.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    return text(folder_, " is read-only; set GPUCORE_CACHE_DIR to a folder that can be written to");
  }
  const std::lock_guard lock(mutex_);
  return store_failure_;
}

}  // namespace gpucore
