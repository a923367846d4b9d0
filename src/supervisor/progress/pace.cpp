#include "supervisor/progress/pace.hpp"

#include <algorithm>
#include <utility>

#include "supervisor/progress/reading.hpp"

namespace slipway::supervisor::progress {
namespace {

constexpr std::size_t most_unread = 8192;
constexpr std::size_t most_gaps = 9;
// Lines that number their steps are believed sooner than others.
constexpr int enough_step_beats = 3;
constexpr int enough_other_beats = 10;

bool is_figure(char c) { return c >= '0' && c <= '9'; }
bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

std::string in_small_letters(std::string_view text) {
  std::string small(text);
  for (char& c : small) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return small;
}

bool complains_of_waiting(std::string_view line) {
  const std::string small = in_small_letters(line);
  const auto words = {"waiting for", "still waiting", "may be stuck", "detects a hang"};
  return std::ranges::any_of(words, [&](const char* word) { return small.contains(word); });
}

}  // namespace

std::optional<std::int64_t> step_in(std::string_view line) {
  const std::string text = in_small_letters(line);
  for (const std::string_view name : {"step", "iteration", "iter"}) {
    for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
      const std::string_view before = std::string_view(text).substr(0, at);
      const bool is_whole = at == 0 || (!is_small_letter(before.back()) && before.back() != '_' &&
                                        before.back() != '/');
      if (!is_whole && !before.ends_with("global_") && !before.ends_with("train_")) continue;
      const std::size_t start = text.find_first_not_of(" \t:=#'\"[", at + name.size());
      if (start == std::string::npos || !is_figure(text[start])) continue;
      std::string figures;
      std::size_t end = start;
      for (; end < text.size(); ++end) {
        // As in "12,500".
        const bool is_separator = text[end] == ',' && end + 3 < text.size() &&
                                  text.find_first_not_of("0123456789", end + 1) >= end + 4;
        if (is_figure(text[end])) {
          figures += text[end];
        } else if (!is_separator) {
          break;
        }
      }
      // "step: 0.31" and "step 20ms" are times.
      const bool is_fraction =
          end + 1 < text.size() && text[end] == '.' && is_figure(text[end + 1]);
      if (is_fraction || (end < text.size() && is_small_letter(text[end]))) continue;
      if (figures.size() <= 15) return leading_number(figures);
    }
  }
  return std::nullopt;
}

void Pace::add(std::string_view bytes, bool is_stderr, Millis now) {
  if (bytes.empty()) return;
  if (!first_unread_) first_unread_ = now;
  last_unread_ = now;
  std::string& unread = unread_[is_stderr ? 1 : 0];
  if (bytes.size() >= most_unread) {
    unread = bytes.substr(bytes.size() - most_unread);
    return;
  }
  if (unread.size() > 2 * most_unread) unread.erase(0, unread.size() - most_unread);
  unread += bytes;
}

bool Pace::is_beat(std::string_view line) {
  constexpr std::uint64_t prime = 0x100000001b3;
  Shape shape;
  for (const char c : line) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_figure(c)) shape.figures = (shape.figures ^ byte) * prime;
    // An exponent's "e" comes and goes with the number.
    if ((is_small_letter(c) && c != 'e') || (c >= 'A' && c <= 'Z'))
      shape.words = (shape.words ^ byte) * prime;
  }
  const Shape earlier = std::exchange(shapes_[(shape.words >> 24U) % shapes_.size()], shape);
  return earlier.figures != 0 && earlier.words == shape.words && earlier.figures != shape.figures;
}

Pace::News Pace::digest() {
  if (!first_unread_) return {};
  const Millis first = *std::exchange(first_unread_, std::nullopt);
  News news;
  for (std::string& unread : unread_) {
    std::string_view rest = unread;
    // A progress bar starts each line with a return, and ends none.
    while (rest.find_first_of("\r\n") != std::string_view::npos) {
      const std::string_view line = take_until(rest, "\r\n");
      if (line.empty()) continue;
      const std::optional<std::int64_t> step = step_in(line);
      if (!step && complains_of_waiting(line)) continue;
      news.has_output = true;
      const bool beats = is_beat(line);
      if (step && (beats || step_beats_ == 0)) last_step_ = step;
      if (!beats) continue;
      news.has_beat = true;
      if (step) last_progress_ = last_unread_;
      int& count = step ? step_beats_ : other_beats_;
      count = std::min(count + 1, enough_other_beats);
    }
    news.has_output = news.has_output || (!rest.empty() && !complains_of_waiting(rest));
    unread.erase(0, unread.size() - rest.size());
  }
  if (!news.has_beat) return news;
  if (first_beat_) gaps_.push_back(last_unread_ - *last_beat_);
  if (gaps_.size() > most_gaps) gaps_.erase(gaps_.begin());
  if (!first_beat_) first_beat_ = first;
  last_beat_ = last_unread_;
  // A traceback repeats lines too, but only once.
  if (step_beats_ == 0 && repeats_steadily()) last_progress_ = last_beat_;
  return news;
}

bool Pace::repeats_steadily() const {
  return other_beats_ >= enough_other_beats && gaps_.size() >= 4;
}

std::optional<Millis> Pace::interval(Millis tick) const {
  if (gaps_.empty()) return std::nullopt;
  // One burst, as of a full buffer or a table, says nothing of when the next is due.
  const Millis span = *last_beat_ - *first_beat_;
  const bool counts_steps = step_beats_ >= enough_step_beats && span >= tick;
  if (!counts_steps && !repeats_steadily()) return std::nullopt;
  std::vector<Millis> sorted = gaps_;
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

void Pace::forget() {
  step_beats_ = other_beats_ = 0;
  first_beat_.reset();
  gaps_.clear();
}

}  // namespace slipway::supervisor::progress
