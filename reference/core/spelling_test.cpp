// The types that a store keeps as text, and the reading of text.

#include <gmock/gmock.h>

#include <sstream>

#include "reference/core/encoding.h"
#include "reference/core/errors.h"
#include "reference/core/reason.h"
#include "reference/core/signature.h"

namespace dnnfuzz {
namespace {

using namespace std::string_literals;

TEST(Signature, IsReadBackIntoItsParts) {
  const std::vector<std::pair<std::string, Signature>> table{
      {"wrong-value conv.fwd graph", {Verdict::wrong_value, {"conv.fwd", "graph"}, ""}},
      {"crash legacy illegal call SIGSEGV",
       {Verdict::crash, {"", "legacy", Legality::illegal}, "call SIGSEGV"}},
      {"memory add onednn excluded write past y engine jit:avx2",
       {Verdict::memory, {"add", "onednn", Legality::excluded}, "write past y", "jit:avx2"}}};
  for (const auto& [text, signature] : table) {
    EXPECT_EQ(parse_signature(text), signature) << text;
    EXPECT_EQ(signature.text(), text);
  }
  EXPECT_EQ(parse_signature("* conv.* graph *").scope, (Scope{"conv.*", "graph"}));
  EXPECT_EQ(parse_signature("").text(), "");
}

TEST(Reason, EveryKindIsReadBackFromItsText) {
  for (int kind = Reason::other; kind <= Reason::unsupported; ++kind) {
    for (const char* words : {"", "conv.dense-filter"}) {
      const Reason reason(static_cast<Reason::Kind>(kind), words);
      EXPECT_EQ(Reason::parse(reason.text()), reason) << reason.text();
    }
  }
  const std::string longer = Reason(Reason::no_compiling).text() + " (new build only)";
  EXPECT_EQ(Reason::parse(longer).text(), longer);
}

std::string decoded(const std::string& bytes) {
  std::istringstream input(bytes);
  TextReader reader(input);
  std::string text;
  for (std::string block; !(block = reader.read()).empty();) text += block;
  return text;
}

TEST(TextReader, GivesTheSameTextForEveryEncoding) {
  for (const std::string& bytes :
       {"ab\u00E9"s, "\uFEFFab\u00E9"s,
        "\xFF\xFE"
        "a\0b\0\xE9\0"s,
        "\xFE\xFF\0a\0b\0\xE9"s, "a\0b\0\xE9\0"s, "\xFF\xFE\0\0a\0\0\0b\0\0\0\xE9\0\0\0"s})
    EXPECT_EQ(decoded(bytes), "ab\u00E9") << testing::PrintToString(bytes);
  for (const char* mark : {"", "\uFEFF", "\xFF\xFE", "\xFE\xFF"}) EXPECT_EQ(decoded(mark), "");
}

TEST(TextReader, HalfASurrogatePairIsRefusedSinceItWouldTakeALineEndWithIt) {
  EXPECT_THROW(decoded("\xFF\xFE#\0\x3D\xD8\n\0x\0"s), InputError);
}

TEST(TextReader, LosesNoByteOfShortLongOrLatin1Text) {
  for (const std::string& text : {"a"s, "ab"s, "add"s, "add\0\0 and more"s, "# caf\xE9\nadd"s,
                                  std::string(65536, 'x'), std::string(200'001, 'x')})
    EXPECT_EQ(decoded(text), text);
}

TEST(TextReader, KeepsACharacterThatLiesAcrossTwoBlocks) {
  std::string bytes = "\xFF\xFE";
  std::string text;
  for (int count = 0; count < 70'000; ++count) {
    bytes += "\x3D\xD8\x00\xDE"s;
    text += "\U0001F600";
  }
  EXPECT_TRUE(decoded(bytes) == text);
}

TEST(Printable, ReplacesWhatIsNoCharacterAndNothingAfterIt) {
  EXPECT_EQ(printable("\xE9<\t\u00E9\n\xED\xA0\x80\xC3"),
            "\uFFFD< \u00E9\n\uFFFD\uFFFD\uFFFD\uFFFD");
}

}  // namespace

}  // namespace dnnfuzz
