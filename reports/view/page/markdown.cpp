#include <fmt/core.h>

#include "reports/view/page/formats.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/text.h"

namespace dnnfuzz {
namespace {

constexpr size_t markdown_room_for_repros = size_t{400} << 10U;
constexpr size_t markdown_room_for_entries = size_t{800} << 10U;

/// In a block, so that a case line and a command can be copied as they stand.
std::string facts_block(const std::vector<Fact>& facts) {
  std::string lines;
  for (const Fact& fact : facts)
    lines += fmt::format("{:<8} {}\n", fact.label, one_line(shortened(fact.text)));
  return markdown_block(lines) + "\n";
}

std::string folded_markdown(const std::string& title, const std::string& body) {
  return fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n\n",
                     xml_text(one_line(title)), body);
}

std::string table_markdown(const Table& table) {
  if (table.rows.empty()) return "";
  std::string text = "|";
  for (const std::string& head : table.heads) text += " " + markdown_text(head) + " |";
  text += "\n|" + join(Words(table.heads.size(), "---|"), "") + "\n";
  for (const std::vector<Cell>& cells : table.rows) {
    text += "|";
    for (const Cell& cell : cells) text += " " + markdown_text(shortened(cell.text)) + " |";
    text += "\n";
  }
  return table.title.empty() ? text + "\n" : folded_markdown(table.title, text);
}

std::string entry_markdown(const PageEntry& entry, bool has_room_for_repro) {
  Words tags{entry.kind, counted(entry.cases, "case")};
  tags.insert(tags.end(), entry.tags.begin(), entry.tags.end());
  std::string text = fmt::format("### {}\n\n{}\n\n", markdown_code(shortened(entry.title)),
                                 markdown_text(join(tags, ", "))) +
                     facts_block(entry.facts) + table_markdown(entry.fields);
  if (!entry.repro.empty() && has_room_for_repro)
    text += folded_markdown("repro.cpp", markdown_block(entry.repro, "cpp"));
  return text;
}

}  // namespace

std::string page_markdown(const Page& page) {
  std::string text = fmt::format("# {}: {}\n\n**{}**\n\n", page.verdict, markdown_text(page.title),
                                 markdown_text(shortened(page.headline))) +
                     table_markdown(page.verdicts);
  int64_t left_out = 0;
  const auto add = [&](const std::string& part) {
    const bool fits = text.size() + part.size() < markdown_room_for_entries;
    text += fits ? part : "";
    left_out += fits ? 0 : 1;
  };
  for (const Section& section : page.sections) {
    text += "## " + markdown_text(section.title) + "\n\n";
    for (const std::string& note : section.notes) add("- " + markdown_text(shortened(note)) + "\n");
    if (!section.notes.empty()) text += "\n";
    for (const PageEntry& entry : section.entries)
      add(entry_markdown(entry, text.size() < markdown_room_for_repros));
    for (const Table& table : section.tables) add(table_markdown(table));
  }
  if (left_out > 0)
    text += fmt::format("**Left out for size: {}. summary.json has all.**\n",
                        counted(left_out, "item"));
  return text + facts_block(page.facts);
}

}  // namespace dnnfuzz
