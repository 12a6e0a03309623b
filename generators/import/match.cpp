#include "generators/import/match.h"

#include "generators/import/lines.h"

namespace dnnfuzz::paste {
namespace {

constexpr size_t lead_length = 256;
constexpr size_t longest_marker = 64;

}  // namespace

void MatchReader::close(size_t end) {
  if (!start_) return;
  const std::string_view text = text_;
  const size_t lead = std::min(*start_, lead_length);
  const Match match{text.substr(*start_ - lead, lead),
                    text.substr(*start_, end - *start_),
                    {format_.name, first_line_}};
  start_.reset();
  imported_.attempt(match.place, [&] { format_.read(match, imported_); });
}

void MatchReader::read(const Line& line) {
  if (start_ &&
      (line.number - first_line_ >= format_.most_lines || text_.size() - *start_ > longest_line))
    close(text_.size());
  if (const size_t needed = start_.value_or(text_.size()); needed > 16 * lead_length) {
    const size_t dropped = needed - lead_length;
    text_.erase(0, dropped);
    searched_ -= std::min(searched_, dropped);
    if (start_) *start_ -= dropped;
  }
  // A wrapped line may have split the marker itself.
  searched_ = std::max(searched_, text_.size() - std::min(text_.size(), longest_marker));
  const size_t line_start = text_.size();
  text_.append(line.body).append(format_.joint);
  for (std::string_view rest = std::string_view(text_).substr(searched_);
       contains(rest, format_.hint) && format_.marker.is_in(rest);) {
    const size_t found = to_size(format_.marker.take(rest).front().data() - text_.data());
    close(found);
    start_ = found;
    first_line_ = found < line_start ? previous_line_ : line.number;
    searched_ = text_.size() - rest.size();
  }
  previous_line_ = line.number;
  if (!start_ && !format_.telltale.empty() && contains(line.body, format_.telltale))
    imported_.add_problem({format_.name, line.number}, std::string(format_.lost_start));
}

}  // namespace dnnfuzz::paste
