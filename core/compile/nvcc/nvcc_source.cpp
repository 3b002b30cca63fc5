#include "core/compile/nvcc/nvcc_source.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/compile/limits.hpp"
#include "core/compile/source/source_text.hpp"
#include "core/compile/source/standard_headers.hpp"
#include "core/support/files.hpp"

namespace gpucore {
namespace {

std::string in_double_quotes(std::string_view content) {
  std::string escaped;
  for (const char c : content) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + escaped + '"';
}

// Whether an #include can name the file, and a host compiler would read it as NVRTC is made to.
bool suits_host_compiler(const std::string& path) {
  if (path.find_first_of("\"\\\n\r") != std::string::npos) return false;
  std::string bytes;
  std::string decoded;
  if (!attempt([&] {
        bytes = read_file_if_present(path, kMostSourceBytes).value();
        decoded = decode_source(bytes, path);
      })) {
    return false;
  }
  std::erase(bytes, '\r');
  if (!bytes.ends_with('\n')) bytes += '\n';
  const auto is_for_windows = [](const IncludeSite& site) {
    return site.name.find('\\') != std::string::npos;
  };
  return bytes == decoded && std::ranges::none_of(scan_includes(decoded), is_for_windows);
}

class NvccSourceWriter {
 public:
  NvccSourceWriter(const NvccWorkspace& workspace, const CompileRequest& request, const SourceTree& tree)
      : workspace_(workspace), request_(request), units_(tree.units()) {
    // The others only lead NVRTC to the headers that macros name.
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (units_[unit].alias.starts_with(SourceTree::kAliasFolder)) by_alias_[units_[unit].alias] = unit;
    }
    for (const auto& header : request.headers) in_memory_.insert(plain_path(header.name));
    choose_copies();
  }

  // What an #include is to name, for an alias or for a header that is not the user's.
  std::string name_for(const std::string& alias) const {
    const auto found = by_alias_.find(alias);
    if (found == by_alias_.end()) return alias;
    return copies_.contains(found->second) ? text("copy-", found->second, ".h") : path_of(found->second);
  }

  // Returns the folders that the copied files came from.
  std::set<std::string> write_copies() const {
    std::set<std::string> folders;
    for (const size_t unit : copies_) {
      workspace_.write(name_for(units_[unit].alias), copy_of(unit));
      if (const std::string path = path_of(unit); !path.empty()) folders.insert(parent_folder(path));
    }
    return folders;
  }

  // For an #include that only the preprocessor can resolve.
  void write_headers_in_memory(const std::string& folder) const {
    for (const auto& header : request_.headers) {
      const std::string name = plain_path(header.name);
      if (name.starts_with('/') || name.starts_with("..")) continue;
      attempt([&] { workspace_.write(path_within(folder, name), stand_in_for(header)); });
    }
  }

 private:
  // The tree's stand-in for an `#include MACRO`, which is its last line.
  bool is_reporter(size_t unit) const { return !units_[unit].text.starts_with("#line"); }

  // Empty for a text that is no file.
  std::string path_of(size_t unit) const {
    if (unit == 0)
      return request_.path.empty() || request_.files_in_memory ? "" : absolute_path(request_.path);
    return is_reporter(unit) || in_memory_.contains(units_[unit].name) ? ""
                                                                       : absolute_path(units_[unit].name);
  }

  // It leads to the header's copy if there is one, or #pragma once would fail.
  std::string stand_in_for(const CompileRequest::Header& header) const {
    const std::string name = plain_path(header.name);
    for (const size_t unit : copies_) {
      if (unit != 0 && units_[unit].name == name)
        return text("#include \"", name_for(units_[unit].alias), "\"\n");
    }
    return line_directive(1, name) + decode_source(header.text, name);
  }

  // A file that is read in place would include the original of a copy, so it must be copied too.
  void choose_copies() {
    std::multimap<size_t, size_t> includers;
    std::vector<size_t> pending;
    for (const auto& [alias, unit] : by_alias_) {
      const bool is_renamed = unit == 0 && !request_.name.empty();
      if (is_renamed || !suits_host_compiler(path_of(unit))) pending.push_back(unit);
      for (const IncludeSite& site : scan_includes(units_[unit].text)) {
        const auto included = by_alias_.find(site.name);
        if (included != by_alias_.end() && !is_reporter(included->second))
          includers.emplace(included->second, unit);
      }
    }
    while (!pending.empty()) {
      const size_t unit = pending.back();
      pending.pop_back();
      if (!copies_.insert(unit).second) continue;
      for (auto [next, end] = includers.equal_range(unit); next != end; ++next)
        pending.push_back(next->second);
    }
  }

  std::string copy_of(size_t unit) const {
    std::string_view source = units_[unit].text;
    if (is_reporter(unit)) return std::string(source.substr(source.rfind("\n#line ") + 1));
    std::string copy;
    // nvcc works in another folder, in which a relative name would lead nowhere.
    if (const std::string path = path_of(unit);
        !path.empty() && path.ends_with(units_[unit].name) && path.find('\n') == std::string::npos) {
      copy = text("#line 1 ", in_double_quotes(path));
      source.remove_prefix(source.find('\n'));
    }
    size_t copied = 0;
    for (const IncludeSite& site : scan_includes(source)) {
      if (!by_alias_.contains(site.name)) continue;
      copy += text(source.substr(copied, site.begin - copied), "include \"", name_for(site.name), '"');
      copied = site.end;
    }
    return copy += source.substr(copied);
  }

  const NvccWorkspace& workspace_;
  const CompileRequest& request_;
  const std::vector<SourceTree::Unit>& units_;
  std::map<std::string, size_t> by_alias_;
  std::set<std::string> in_memory_;
  std::set<size_t> copies_;
};

}  // namespace

void write_nvcc_source(const NvccWorkspace& workspace, const CompileRequest& request, const SourceTree& tree,
                       const BuildOptions& options, std::string_view appendix) {
  const NvccSourceWriter writer(workspace, request, tree);
  std::string input;
  for (const auto& header : tree.pre_includes())
    input += text("#include \"", writer.name_for(header), "\"\n");
  workspace.write(kNvccInput,
                  text(input, "#include \"", writer.name_for(tree.units()[0].alias), "\"\n", appendix));

  // -v has the preprocessor list the folders that it searches.
  std::vector<std::string> words{"-MD",     "-MF", kNvccDependencyFile, "-MT", "input", "-Wp,-v",
                                 "-iquote", ".",   "-Imemory"};
  writer.write_headers_in_memory("memory");
  for (const auto& folder : writer.write_copies()) words.insert(words.end(), {"-iquote", folder});
  for (const auto& folder : options.include_dirs) {
    const bool is_system = std::ranges::count(options.system_dirs, folder) > 0;
    words.insert(words.end(), {is_system ? "-isystem" : "-I", absolute_path(folder)});
  }
  words.emplace_back("-Isupplied");
  for (const auto& [name, content] : built_in_headers()) {
    if (name.starts_with("gpucore/"))
      workspace.write(text("supplied/", name), text(line_directive(1, name), content));
  }
  if (options.has_relative_paths) words.push_back(text("-fmacro-prefix-map=", absolute_path(""), "="));
  std::ranges::copy_if(options.flags, std::back_inserter(words), is_macro_flag);
  words.insert(words.end(), options.host_flags.begin(), options.host_flags.end());
  std::string response;
  for (const auto& word : words) response += in_double_quotes(word) + '\n';
  workspace.write(kNvccResponseFile, response);
}

}  // namespace gpucore
