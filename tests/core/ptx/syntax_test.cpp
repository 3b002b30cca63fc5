// The reader alone, on PTX that the interpreter cannot run.
#include <gtest/gtest.h>

#include "core/ptx/syntax/body.hpp"
#include "core/ptx/syntax/module.hpp"
#include "core/ptx/syntax/names.hpp"

namespace gpucore::ptx::test {
namespace {

template <class Item>
Item next_item(Scanner& scanner) {
  return std::get<Item>(read_module_item(scanner));
}

TEST(PtxSyntaxTest, ReadsTheTargetAsAValue) {
  Scanner scanner(".version 8.7 .target texmode_independent, sm_100f, debug .address_size 64");
  const ModuleHeader header = read_module_header(scanner);
  EXPECT_EQ(header.target, (TargetArchitecture{100, 'f'}));
  EXPECT_EQ(text(header.target), "100f");
  EXPECT_EQ(header.address_bits, 64);
  EXPECT_TRUE(scanner.at(Lexeme::Kind::end));
}

TEST(PtxSyntaxTest, ReadsOpaqueTypesAndStepsOverAnyInitialiser) {
  Scanner scanner(R"(.global .samplerref filter = { addr_mode_0 = clamp_to_border, filter_mode = nearest };
      .visible .global .attribute(.unified(19, 95)) .v8 .f32 wide[2] = {{7 % 2 ? 1 : 0}}, last;)");
  const auto sampler = next_item<Declaration>(scanner);
  EXPECT_EQ(sampler.type.unknown, ".samplerref");
  EXPECT_EQ(sampler.declarators.at(0).size, 8);
  const auto vectors = next_item<Declaration>(scanner);
  ASSERT_EQ(vectors.declarators.size(), 2);
  EXPECT_EQ(vectors.declarators[0].size, 64);
  EXPECT_EQ(vectors.declarators[1].name, "last");
  EXPECT_TRUE(scanner.at(Lexeme::Kind::end));
}

TEST(PtxSyntaxTest, ReadsAKernelForClustersAndTensors) {
  Scanner scanner(R"(.entry k(.param .u8 flag, .param .b128 huge, .param .align 64 .b8 map[128])
      .explicitcluster .reqnctapercluster 2, 1, 1 {
        @%p cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [map, {%x, %y}], [tile + 16];
      })");
  const auto head = next_item<FunctionHead>(scanner);
  ASSERT_TRUE(head.is_kernel && head.has_body);
  EXPECT_EQ(head.parameters.at(1).offset, 16);
  EXPECT_EQ(head.parameters.at(2).offset, 64);
  EXPECT_EQ(head.directives.at(1).values, (std::array<uint32_t, 3>{2, 1, 1}));

  auto statement = std::get<Statement>(read_body_item(scanner));
  read_arguments(scanner, statement);
  EXPECT_EQ(statement.mnemonic(), "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group");
  EXPECT_EQ(statement.arguments.at(0).shape, Argument::Shape::coordinates);
  EXPECT_EQ(statement.arguments.at(0).terms.at(2).name, "%y");
  EXPECT_EQ(statement.arguments.at(1).terms.at(0).literal.bits, 16);
  EXPECT_FALSE(std::get<Brace>(read_body_item(scanner)).opens);
}

TEST(PtxSyntaxTest, FindsTheKernelAfterDirectivesThatItDoesNotKnow) {
  Scanner scanner("#line 3 \"a.cu\"\n.novel 1 { .entry hidden; } .entry k;");
  ModuleItem item;
  do {
    item = read_module_item(scanner);
  } while (std::holds_alternative<StrayLexeme>(item));
  EXPECT_EQ(std::get<FunctionHead>(item).name.text, "k");

  Scanner cut(".visible .ent");
  EXPECT_THROW(read_module_item(cut), Error);
  EXPECT_TRUE(cut.exhausted());
}

TEST(PtxSyntaxTest, DemanglesOnlyWhatIsMangled) {
  EXPECT_EQ(readable_name("_ZN4blas5scaleEPfi"), "blas::scale(float*, int)");
  EXPECT_EQ(readable_name("i"), "i");  // To the demangler, that is the type int.
  EXPECT_EQ(readable_name("_Z!"), "_Z!");
}

}  // namespace
}  // namespace gpucore::ptx::test
