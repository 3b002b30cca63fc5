#include "core/compile/source/include_scanner.hpp"

#include "core/compile/source/lexer.hpp"

namespace gpucore {
namespace {

// Reads the rest of a directive's line, after its '#'.
void scan_directive(Lexer& lexer, std::vector<IncludeSite>& sites) {
  const auto take_name = [&](const Token& keyword, bool is_test) {
    const auto name = lexer.header_name();
    if (!name) return false;
    const std::string spelling = name->spelling();
    sites.push_back({.form = spelling[0] == '<' ? IncludeSite::Form::angled : IncludeSite::Form::quoted,
                     .is_test = is_test,
                     .is_next = keyword.spelling().ends_with("_next"),
                     .name = spelling.substr(1, spelling.size() - 2),
                     .begin = lexer.offset_of(keyword),
                     .end = lexer.offset_of(*name) + name->text.size()});
    return true;
  };

  const Token keyword = lexer.next();
  if ((keyword.is("include") || keyword.is("include_next")) && !take_name(keyword, false)) {
    IncludeSite site{.form = IncludeSite::Form::computed, .begin = lexer.offset_of(keyword)};
    const Token first = lexer.next();
    for (Token token = first; !token.ends_line(); token = lexer.next()) {
      if (!site.name.empty() && lexer.offset_of(token) > site.end) site.name += ' ';
      site.name += token.spelling();
      site.end = lexer.offset_of(token) + token.text.size();
    }
    if (first.kind == Token::Kind::word) sites.push_back(std::move(site));
    return;
  }
  for (Token token = keyword; !token.ends_line(); token = lexer.next()) {
    if ((token.is("__has_include") || token.is("__has_include_next")) && Lexer(lexer).next().is('(')) {
      lexer.next();
      take_name(token, true);
    }
  }
}

}  // namespace

std::vector<IncludeSite> scan_includes(std::string_view source) {
  std::vector<IncludeSite> sites;
  // A memory hit passes through here, and most sources given as strings include nothing.
  if (source.find("include") == std::string_view::npos && source.find("\\\n") == std::string_view::npos)
    return sites;
  Lexer lexer(source);
  for (Token token; (token = lexer.next()).kind != Token::Kind::end;) {
    if (token.is('#')) {
      scan_directive(lexer, sites);
    } else {
      while (!token.ends_line()) token = lexer.next();
    }
  }
  return sites;
}

}  // namespace gpucore
