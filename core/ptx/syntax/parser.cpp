#include "core/ptx/syntax/parser.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "core/ptx/lower/contraction.hpp"
#include "core/ptx/lower/decoder.hpp"
#include "core/ptx/lower/flow_graph.hpp"
#include "core/ptx/lower/register_allocation.hpp"
#include "core/ptx/syntax/declaration.hpp"
#include "core/support/arithmetic.hpp"

namespace gpucore::ptx {
namespace {

constexpr uint64_t kMostParameterBytes = 32764;
constexpr uint64_t kMostSharedAddress = uint64_t{1} << 31;

class Parser {
 public:
  Parser(std::string_view source, Code& code) : scanner_(source), code_(code) {}

  void read_module() {
    scanner_.expect(".version");
    scanner_.number();
    scanner_.expect(".target");
    do {
      scanner_.expect(Lexeme::Kind::name, "a target such as sm_80");
    } while (scanner_.accept(","));
    scanner_.expect(".address_size");
    scanner_.expect("64");
    while (!scanner_.at(Lexeme::Kind::end)) read_module_item();
  }

 private:
  void read_module_item() {
    if (scanner_.accept(".file")) return read_file_name();
    if (scanner_.accept(".pragma")) return scanner_.skip_statement();
    if (scanner_.accept(".alias")) return read_alias();
    if (scanner_.accept(".section")) {
      scanner_.expect(Lexeme::Kind::dotted, "a section's name");
      scanner_.expect("{");
      return scanner_.skip_block();
    }
    const bool external = scanner_.accept(".extern");
    if (scanner_.at(".visible") || scanner_.at(".weak") || scanner_.at(".common")) scanner_.next();
    if (scanner_.at(".entry") || scanner_.at(".func")) return read_function(scanner_.next().text == ".entry");
    if (!scanner_.at(".global") && !scanner_.at(".const") && !scanner_.at(".shared")) {
      scanner_.unexpected("a kernel, a function or a variable");
    }
    read_variables(external, nullptr);
  }

  void read_file_name() {
    const uint32_t number = scanner_.count("a file's number");
    const std::string_view quoted = scanner_.expect(Lexeme::Kind::string, "a file's name");
    code_.files[number] = quoted.substr(1, quoted.size() - 2);
    while (scanner_.accept(",")) scanner_.number();
  }

  void read_alias() {
    const uint32_t line = scanner_.peek().line;
    const std::string_view alias = scanner_.expect(Lexeme::Kind::name, "a function");
    scanner_.expect(",");
    const std::string_view original = scanner_.expect(Lexeme::Kind::name, "a function");
    scanner_.expect(";");
    FunctionCode copy = code_.functions[declare_function(original, line)];
    FunctionCode& function = code_.functions[declare_function(alias, line)];
    if (function.defined || copy.is_kernel) malformed_at(line, alias, " cannot be an alias of ", original);
    copy.address_taken = function.address_taken;
    function = std::move(copy);
  }

  // Variables

  // `draft` is the function that they are declared in, if any.
  void read_variables(bool external, Draft* draft) {
    const std::string_view space = scanner_.next().text;
    const DeclaredType element = read_element_type(scanner_);
    do {
      const Declarator declarator = read_declarator(scanner_, element);
      Symbol symbol;
      if (!element.unknown.empty() || (external && space != ".shared")) {
        symbol.kind = Symbol::Kind::unsupported;
      } else if (space == ".shared") {
        symbol = add_shared(declarator, element, external);
      } else if (draft != nullptr && (space == ".local" || space == ".param")) {
        symbol = add_local(*draft, declarator, element);
      } else {
        symbol = {Symbol::Kind::global, static_cast<uint32_t>(code_.variables.size())};
      }
      declare(declarator, symbol, draft);
      if (symbol.kind == Symbol::Kind::global) add_global(declarator, element, space == ".const");
    } while (scanner_.accept(","));
    if (!element.unknown.empty()) return scanner_.skip_statement();
    scanner_.expect(";");
  }

  void declare(const Declarator& declarator, Symbol symbol, Draft* draft) {
    if (draft != nullptr) return draft->declare(declarator.name, symbol, declarator.line);
    Symbol& entry = symbols_[declarator.name];
    if (entry.kind != Symbol::Kind::unsupported) {
      malformed_at(declarator.line, declarator.name, " is declared twice");
    }
    entry = symbol;
  }

  static uint64_t known_size(const Declarator& declarator) {
    if (!declarator.size) malformed_at(declarator.line, declarator.name, " needs a size");
    return *declarator.size;
  }

  static Symbol add_local(Draft& draft, const Declarator& declarator, const DeclaredType& element) {
    const ParameterSlot place = draft.allocate_local(known_size(declarator), element.alignment);
    return {Symbol::Kind::local, place.offset, place.size};
  }

  Symbol add_shared(const Declarator& declarator, const DeclaredType& element, bool external) {
    if (external) return {Symbol::Kind::dynamic_shared};
    const uint64_t size = known_size(declarator);
    if (!fits_within(next_shared_address_, size, kMostSharedAddress)) {
      malformed_at(declarator.line, "the module declares too much shared memory");
    }
    code_.shared_variables.push_back({std::string(declarator.name),
                                      static_cast<uint32_t>(next_shared_address_),
                                      static_cast<uint32_t>(size), element.alignment});
    next_shared_address_ += round_up(size, kSharedGap) + kSharedGap;
    return {Symbol::Kind::shared, static_cast<uint32_t>(code_.shared_variables.size() - 1)};
  }

  void add_global(const Declarator& declarator, const DeclaredType& element, bool constant) {
    VariableImage image;
    image.address = code_.constants.reserve();
    const bool initialised = scanner_.accept("=");
    if (initialised) read_initialiser(scanner_, element.type, symbols_, code_, image);
    const uint64_t size = initialised ? declarator.size.value_or(image.bytes.size()) : known_size(declarator);
    if (image.bytes.size() > size) malformed_at(declarator.line, declarator.name, " has too many values");
    code_.variables.push_back(
        {std::string(declarator.name), std::max<uint64_t>(size, 1), element.alignment, constant});
    code_.images.push_back(std::move(image));
  }

  // Functions

  uint32_t declare_function(std::string_view name, uint32_t line) {
    const Symbol fresh{Symbol::Kind::function, static_cast<uint32_t>(code_.functions.size())};
    const auto [entry, added] = symbols_.emplace(name, fresh);
    if (entry->second.kind != Symbol::Kind::function) malformed_at(line, name, " is declared twice");
    if (added) {
      FunctionCode& function = code_.functions.emplace_back();
      function.name = name;
      if (name == "vprintf") function.builtin = Builtin::print;
      if (name == "__assertfail") function.builtin = Builtin::assertion;
    }
    return entry->second.value;
  }

  void read_function(bool is_kernel) {
    Draft draft(code_, symbols_);
    FunctionCode& function = draft.function;
    function.is_kernel = is_kernel;
    if (!is_kernel) read_parameters(draft, function.results);
    const uint32_t line = scanner_.peek().line;
    function.name = scanner_.peek().text;
    KernelEntry kernel;
    kernel.function = declare_function(scanner_.expect(Lexeme::Kind::name, "a function's name"), line);
    read_parameters(draft, function.parameters);
    read_tuning_directives(draft, kernel);
    if (scanner_.accept(";")) return;

    if (code_.functions[kernel.function].defined) malformed_at(line, function.name, " is defined twice");
    scanner_.expect("{");
    read_body(draft);
    function.defined = true;
    function.address_taken = code_.functions[kernel.function].address_taken;
    code_.functions[kernel.function] = std::move(function);
    if (is_kernel) code_.kernels.push_back(std::move(kernel));
  }

  void refuse_function(Draft& draft, std::string_view what, uint32_t line) {
    if (!draft.function.refusal.empty()) return;
    draft.function.refusal = text("uses ", what, " (PTX line ", line, ")");
  }

  void read_parameters(Draft& draft, std::vector<ParameterSlot>& parameters) {
    if (!scanner_.accept("(") || scanner_.accept(")")) return;
    do {
      const bool in_register = scanner_.accept(".reg");
      if (!in_register) scanner_.expect(".param");
      const DeclaredType element = read_element_type(scanner_);
      const Declarator declarator = read_declarator(scanner_, element);
      if (in_register) refuse_function(draft, "a .reg parameter", declarator.line);
      if (!element.unknown.empty()) refuse_function(draft, element.unknown, declarator.line);
      if (!declarator.size) refuse_function(draft, "variable arguments", declarator.line);

      const uint64_t size = declarator.size.value_or(0);
      const uint64_t end = parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
      const uint64_t offset = round_up(end, element.alignment);
      if (draft.function.is_kernel) {
        if (!fits_within(offset, size, kMostParameterBytes)) {
          malformed_at(declarator.line, "a kernel's parameters may take ", kMostParameterBytes,
                       " bytes at most");
        }
        parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
      } else {
        try {
          parameters.push_back(draft.allocate_local(size, element.alignment));
        } catch (const Unsupported& unsupported) {
          refuse_function(draft, unsupported.what(), declarator.line);
          continue;
        }
      }
      const auto kind = draft.function.is_kernel ? Symbol::Kind::parameter : Symbol::Kind::local;
      draft.declare(declarator.name, {kind, parameters.back().offset, parameters.back().size},
                    declarator.line);
    } while (scanner_.accept(","));
    scanner_.expect(")");
  }

  void read_tuning_directives(Draft& draft, KernelEntry& kernel) {
    while (scanner_.at(Lexeme::Kind::dotted)) {
      const Lexeme directive = scanner_.next();
      if (directive.text == ".pragma") {
        scanner_.skip_statement();
        continue;
      }
      std::array<uint32_t, 3> values{1, 1, 1};
      for (size_t index = 0; index < values.size() && scanner_.at(Lexeme::Kind::number); ++index) {
        values[index] = scanner_.count("a count", 1 << 20);
        if (!scanner_.accept(",")) break;
      }
      const Dim3 extent{values[0], values[1], values[2]};
      if (directive.text == ".reqntid") kernel.required_block = extent;
      if (directive.text == ".reqntid" || directive.text == ".maxntid") {
        kernel.max_threads = static_cast<uint32_t>(std::min<uint64_t>(kernel.max_threads, extent.count()));
      } else if (directive.text == ".explicitcluster" || directive.text == ".reqnctapercluster") {
        refuse_function(draft, directive.text, directive.line);
      }
    }
  }

  void read_body(Draft& draft) {
    const Scanner start = scanner_;
    uint32_t line = 0;
    try {
      draft.open_scope(scanner_.peek().line);
      while (draft.function.refusal.empty() && draft.depth() > 1) {
        line = scanner_.peek().line;
        read_body_item(draft);
      }
    } catch (const Unsupported& unsupported) {
      refuse_function(draft, unsupported.what(), line);
    }
    if (!draft.function.refusal.empty()) {
      // The rest may lean on names that only the refused statement would have declared.
      draft.function.instructions.clear();
      scanner_ = start;
      return scanner_.skip_block();
    }

    Instruction& last = draft.function.instructions.emplace_back();
    last.control = Control::leave;
    last.line = line;
    draft.resolve_labels();
    draft.narrow_vector_loads();
    const FlowGraph graph(draft.function.instructions);
    contract_products(graph, draft);
    rank_instructions(graph, draft.function.instructions);
    allocate_registers(graph, draft.registers, draft.function);
  }

  void read_body_item(Draft& draft) {
    const uint32_t line = scanner_.peek().line;
    if (scanner_.accept("{")) return draft.open_scope(line);
    if (scanner_.accept("}")) return draft.close_scope();
    if (scanner_.accept(";")) return;
    if (scanner_.accept(".loc")) return read_location(draft);
    if (scanner_.accept(".reg")) return read_registers(draft);
    if (scanner_.accept(".pragma")) return read_pragma();
    const bool external = scanner_.accept(".extern");
    for (const std::string_view space : {".local", ".param", ".shared", ".global", ".const"}) {
      if (scanner_.at(space)) return read_variables(external, &draft);
    }

    Statement statement;
    statement.line = line;
    statement.used_bytes = std::exchange(used_bytes_, 0);
    if (scanner_.accept("@")) {
      Term& guard = statement.guard.emplace();
      guard.negated = scanner_.accept("!");
      guard.name = scanner_.expect(Lexeme::Kind::name, "a predicate");
    }
    statement.opcode = scanner_.expect(Lexeme::Kind::name, "an instruction");
    if (!statement.guard && scanner_.accept(":")) return read_labelled(draft, statement.opcode, line);
    while (scanner_.at(Lexeme::Kind::dotted)) statement.modifiers.push_back(scanner_.next().text.substr(1));
    const Decode decode = find_decoder(statement.opcode);
    if (decode == nullptr) throw Unsupported(statement.mnemonic());
    read_arguments(scanner_, statement);
    Decoder decoder(draft, statement);
    decode(decoder);
    decoder.finish();
  }

  void read_pragma() {
    constexpr std::string_view kUsedBytes = "\"used_bytes_mask ";
    if (const std::string_view pragma = scanner_.peek().text; pragma.starts_with(kUsedBytes)) {
      const std::string mask(pragma.substr(kUsedBytes.size()));
      used_bytes_ = static_cast<uint32_t>(std::strtoul(mask.c_str(), nullptr, 0));
    }
    scanner_.skip_statement();
  }

  void read_labelled(Draft& draft, std::string_view label, uint32_t line) {
    // Calls through pointers are checked against the function itself, when they happen.
    if (scanner_.accept(".callprototype") || scanner_.accept(".calltargets"))
      return scanner_.skip_statement();
    if (!scanner_.accept(".branchtargets")) return draft.place_label(label, line);
    auto& targets = draft.branch_tables[label] = {};
    do {
      targets.push_back(scanner_.expect(Lexeme::Kind::name, "a label"));
    } while (scanner_.accept(","));
    scanner_.expect(";");
  }

  void read_registers(Draft& draft) {
    const DeclaredType element = read_element_type(scanner_);
    if (!element.unknown.empty()) throw Unsupported(text("a ", element.unknown, " register"));
    if (element.size != size_of(element.type)) throw Unsupported("a vector register");
    do {
      const uint32_t line = scanner_.peek().line;
      const std::string_view name = scanner_.expect(Lexeme::Kind::name, "a register's name");
      if (scanner_.accept("<")) {
        draft.declare_registers(name, scanner_.count("a count of registers"), width_of(element.type));
        scanner_.expect(">");
      } else {
        draft.declare(name, {Symbol::Kind::reg, draft.new_register(width_of(element.type))}, line);
      }
    } while (scanner_.accept(","));
    scanner_.expect(";");
  }

  using Position = std::array<uint32_t, 3>;

  Position read_position() {
    return {scanner_.count("a file's number"), scanner_.count("a line"), scanner_.count("a column")};
  }

  void read_location(Draft& draft) {
    const Position position = read_position();
    uint32_t inlined_at = 0;
    if (scanner_.accept(",")) {
      scanner_.expect("function_name");
      read_term(scanner_);
      scanner_.expect(",");
      scanner_.expect("inlined_at");
      const Position caller = read_position();
      const auto known = latest_locations_.find(caller);
      inlined_at = known != latest_locations_.end() ? known->second : add_location(caller, 0);
    }
    // Line 0 marks code that the compiler made up, for which the line before is the best guess.
    if (position[1] != 0) draft.location = add_location(position, inlined_at);
  }

  uint32_t add_location(const Position& position, uint32_t inlined_at) {
    code_.locations.push_back({position[0], position[1], inlined_at});
    return latest_locations_[position] = static_cast<uint32_t>(code_.locations.size() - 1);
  }

  Scanner scanner_;
  Code& code_;
  SymbolTable symbols_;
  std::map<Position, uint32_t> latest_locations_;
  uint32_t used_bytes_ = 0;  // For the next statement.
  uint64_t next_shared_address_ = kStaticSharedAddress;
};

}  // namespace

void parse_module(std::string_view source, Code& code) { Parser(source, code).read_module(); }

}  // namespace gpucore::ptx
