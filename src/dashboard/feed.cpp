#include "dashboard/feed.hpp"

namespace slipway::dashboard {
namespace {

constexpr std::size_t most_steps = 32;

}  // namespace

void Feed::publish(Json board) {
  Json step = Json::object();
  for (const auto& section : board.items()) {
    const Json& before = field(board_, {section.key()});
    for (const auto& row : section.value().items()) {
      if (row.value() != field(before, {row.key()})) step[section.key()][row.key()] = row.value();
    }
    for (const auto& row : before.items()) {
      if (!section.value().contains(row.key())) step[section.key()][row.key()] = nullptr;
    }
  }
  if (step.empty() && version_ > 0) return;
  board_ = std::move(board);
  if (++version_ > 1) steps_.push_back(std::move(step));
  if (steps_.size() > most_steps) steps_.pop_front();
}

Json Feed::since(std::int64_t version) const {
  const bool is_whole = version > version_ || version < version_ - std::ssize(steps_);
  Json sections = is_whole ? board_ : Json::object();
  for (auto step = steps_.end() - (is_whole ? 0 : version_ - version); step != steps_.end();
       ++step) {
    for (const auto& section : step->items()) sections[section.key()].update(section.value());
  }
  Json news;
  news["version"] = version_;
  news["whole"] = is_whole;
  news["sections"] = std::move(sections);
  return news;
}

}  // namespace slipway::dashboard
