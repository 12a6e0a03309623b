#include <fmt/core.h>

#include "reports/view/page/formats.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/text.h"

namespace dnnfuzz {
namespace {

constexpr size_t longest_text = 6000;

/// Past the first few, an entry has only what names it. The page and the ticket have the rest.
std::string entry_text(const PageEntry& entry, size_t number, bool is_verbose) {
  Words shown{"layer", "case"};
  if (number <= most_in_full || is_verbose)
    shown.insert(shown.end(), {"fails at", "shrunk", "after", "old", "new", "before", "tonight",
                               "seen", "enters", "known", "doubt", "ticket", "accept"});
  std::string text =
      fmt::format("{}. {} ({})\n", number, one_line(entry.title), counted(entry.cases, "case"));
  for (const Fact& fact : entry.facts) {
    if ((is_verbose && entry.tone == Tone::bad) || std::ranges::count(shown, fact.label) > 0)
      text += row(fact.label, fact.text);
  }
  return text;
}

}  // namespace

std::string shortened(const std::string& text) {
  return text.size() > longest_text
             ? fmt::format("{} [cut]", std::string_view(text).substr(0, longest_text))
             : text;
}

std::string table_text(const Table& table) {
  if (table.text_columns == 0 || table.rows.empty()) return "";
  std::vector<Words> lines{table.heads};
  for (const std::vector<Cell>& cells :
       std::span(table.rows).first(std::min(table.rows.size(), most_printed))) {
    Words& line = lines.emplace_back();
    for (const Cell& cell : cells) line.push_back(one_line(shortened(cell.text)));
  }
  std::vector<size_t> widths(table.text_columns);
  for (const Words& line : lines) {
    for (size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], line.at(column).size());
  }
  std::string text;
  for (const Words& line : lines) {
    for (size_t column = 0; column < widths.size(); ++column)
      text += fmt::format("   {:<{}}", one_line(line[column]), widths[column]);
    text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n");
  }
  return text + rest_text(table.rows.size());
}

std::string page_text(const Page& page, bool is_verbose) {
  std::string text = one_line(page.title) + "\n";
  for (const Fact& fact : page.facts)
    text += fact.label == "command" ? "" : row(fact.label, fact.text);
  std::string counts;
  bool has_left_out = false;
  const auto is_shown = [&](bool is_detail) {
    has_left_out = has_left_out || (is_detail && !is_verbose);
    return is_verbose || !is_detail;
  };
  for (const Section& section : page.sections) {
    if (!is_shown(section.is_detail)) {
      if (!section.entries.empty())
        counts += fmt::format("{}: {}\n", one_line(section.title), section.entries.size());
      continue;
    }
    text += "\n" + one_line(section.title) + "\n" + notes_text(section.notes);
    for (size_t place = 0; place < section.entries.size(); ++place)
      text += entry_text(section.entries[place], place + 1, is_verbose);
    for (const Table& table : section.tables)
      text += is_shown(table.is_detail) ? table_text(table) : "";
  }
  if (has_left_out)
    text += "\n" + counts + "report.html has the details, and --verbose prints them.\n";
  if (!page.verdicts.rows.empty()) text += "\n" + table_text(page.verdicts);
  return text + fmt::format("\n{}: {}\n", page.verdict, one_line(page.headline));
}

}  // namespace dnnfuzz
