#include <fmt/core.h>

#include "reports/view/page/formats.h"
#include "reports/view/page/pictures.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/text.h"

namespace dnnfuzz {
namespace {

/// Sizes of the page at which it stops taking more, so that the later sections still find room.
constexpr size_t room_for_repros = 1'500'000;
constexpr size_t room_for_entries = 3'000'000;
constexpr size_t room_for_all = 4'700'000;
constexpr size_t longest_unwrapped = 48;

const std::string& asset(const std::string& name) {
  static const std::map<std::string, std::string> assets{
#include "page_assets.inc"
  };
  return assets.at(name);
}

std::string text_of(const std::string& text) { return xml_text(shortened(text)); }

std::string folded(const std::string& title, const std::string& body) {
  return fmt::format("<details><summary>{}</summary>{}</details>\n", text_of(title), body);
}

/// Every byte that could start a scheme, a query or a tag is encoded, so a link stays a path.
std::string linked(const std::string& text, const std::string& link, const std::string& base) {
  if (link.empty() || link.starts_with('/')) return text_of(text);
  std::string address;
  for (const char letter : base + link) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_plain =
        std::isalnum(code) != 0 || std::string_view("/.-_").find(letter) != std::string_view::npos;
    address += is_plain ? std::string{letter} : fmt::format("%{:02X}", code);
  }
  return fmt::format(R"(<a href="{}">{}</a>)", address, text_of(text));
}

std::string facts_html(const std::vector<Fact>& facts, const std::string& base) {
  std::string html = "<dl>";
  for (const Fact& fact : facts) {
    const Words copied{"case",   "shrunk",  "after",   "drawn",
                       "replay", "command", "matters", "accept"};
    html += fmt::format("<dt>{}</dt><dd{}>{}</dd>", text_of(fact.label),
                        std::ranges::count(copied, fact.label) > 0 ? R"( class="code")" : "",
                        linked(fact.text, fact.link, base));
  }
  return html + "</dl>";
}

std::string table_html(const Table& table, const std::string& base) {
  if (table.rows.empty()) return "";
  std::string html = R"(<div class="scroll"><table><thead><tr>)";
  for (const std::string& head : table.heads) html += "<th>" + text_of(head) + "</th>";
  html += "</tr></thead><tbody>";
  for (const std::vector<Cell>& cells : table.rows) {
    html += "<tr>";
    for (const Cell& cell : cells)
      html += fmt::format(R"(<td class="{}{}">{}</td>)", name_of(cell.tone),
                          cell.text.size() > longest_unwrapped ? " long" : "",
                          linked(cell.text, cell.link, base));
    html += "</tr>\n";
  }
  html += "</tbody></table></div>";
  return table.title.empty() ? html : folded(table.title, html);
}

std::string entry_html(const PageEntry& entry, bool has_room_for_repro, const std::string& base) {
  std::string html = fmt::format(
      R"(<article class="{0}" data-kind="{1}"><h3><span class="kind">{1}</span> {2} <span class="tag">{3}</span>)",
      name_of(entry.tone), text_of(entry.kind),
      text_of(entry.title.substr(entry.title.starts_with(entry.kind + " ") ? entry.kind.size() + 1
                                                                           : 0)),
      counted(entry.cases, "case"));
  for (const std::string& tag : entry.tags)
    html += R"( <span class="tag">)" + text_of(tag) + "</span>";
  html += "</h3>" + facts_html(entry.facts, base);
  for (const WrongElements& picture : entry.pictures) html += wrong_elements_figure(picture);
  html += table_html(entry.fields, base);
  if (!entry.repro.empty() && has_room_for_repro)
    html += folded("repro.cpp", "<pre>" + xml_text(entry.repro) + "</pre>");
  return html + "</article>\n";
}

std::string filter_html(const Page& page) {
  std::set<std::string> kinds;
  for (const Section& section : page.sections) {
    for (const PageEntry& entry : section.entries) kinds.insert(entry.kind);
  }
  std::string html =
      R"(<nav><input id="words" type="search" aria-label="Filter" placeholder="Filter by op, type, status or any word">)"
      R"(<select id="kind" aria-label="Kind"><option value="">All kinds</option>)";
  for (const std::string& kind : kinds) html += "<option>" + text_of(kind) + "</option>";
  return html + R"(</select><output id="shown"></output></nav>)";
}

class Writer {
 public:
  explicit Writer(std::string base) : base_(std::move(base)) {}

  std::string write(const Page& page) {
    html_ = fmt::format(
        R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{0}: {1}</title><style>{2}</style></head><body>
<header class="{3}"><h1><span id="verdict">{0}</span> {1}</h1><p>{4}</p>{5}</header>
<div class="opening">)",
        text_of(page.verdict), text_of(page.title), asset("style"), name_of(page.tone),
        text_of(page.headline), table_html(page.verdicts, base_));
    add_sections(page, true);
    html_ += "</div>" + folded("Libraries, command and seed", facts_html(page.facts, base_)) +
             filter_html(page) + "<main>";
    add_sections(page, false);
    return html_ + "</main><script>" + asset("filter") + asset("sort") +
           "</script></body></html>\n";
  }

 private:
  void add(const std::string& part, size_t room) {
    if (html_.size() + part.size() < room) {
      html_ += part;
    } else {
      ++left_out_;
    }
  }

  void add_sections(const Page& page, bool is_opening) {
    for (const Section& section : page.sections) {
      if (section.is_opening == is_opening) add_section(section);
    }
  }

  void add_section(const Section& section) {
    left_out_ = 0;
    html_ +=
        fmt::format("<section><h2>{}{}</h2><ul>", text_of(section.title),
                    section.entries.empty() ? "" : fmt::format(" ({})", section.entries.size()));
    const size_t room_for_notes = std::min(room_for_all, html_.size() + 100'000);
    for (const std::string& note : section.notes)
      add("<li>" + text_of(note) + "</li>", room_for_notes);
    html_ += "</ul>\n";
    for (const PageEntry& entry : section.entries)
      add(entry_html(entry, html_.size() < room_for_repros, base_), room_for_entries);
    for (const Trend& trend : section.trends) add(trend_figure(trend), room_for_all);
    for (const Plot& plot : section.plots) add(plot_figure(plot), room_for_all);
    for (const Table& table : section.tables) add(table_html(table, base_), room_for_all);
    if (left_out_ > 0)
      html_ += fmt::format(
          "<p>{} more are left out to keep this page small. summary.json has them.</p>", left_out_);
    html_ += "</section>\n";
  }

  std::string base_;
  std::string html_;
  int64_t left_out_ = 0;
};

}  // namespace

std::string page_html(const Page& page, const std::string& base) {
  return Writer(base).write(page);
}

}  // namespace dnnfuzz
