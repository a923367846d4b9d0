#include "decide/usage/amounts.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

namespace slipway::usage {
namespace {

double length_of(const Span& span) {
  return span.is_empty() ? 0 : static_cast<double>(span.until - span.from);
}

}  // namespace

Amounts& Amounts::operator+=(const Amounts& more) {
  held += more.held;
  queued += more.queued;
  startup += more.startup;
  restarts += more.restarts;
  stalls += more.stalls;
  unclassified += more.unclassified;
  estimated += more.estimated;
  return *this;
}

std::optional<double> Amounts::goodput() const {
  const double known = held - unclassified;
  if (known < 0.5) return std::nullopt;
  return std::clamp((known - startup - restarts - stalls) / known, 0.0, 1.0);
}

Amounts amounts_in(const k8s::UseLine& line, const Span& span) {
  const Span whole{line.from, line.until};
  const double share = whole.is_empty() ? 0 : length_of(whole.within(span)) / length_of(whole);
  const auto evenly = [&](std::int64_t amount) { return share * static_cast<double>(amount); };
  if (line.chips <= 0) {
    return {evenly(line.held),
            evenly(line.queued),
            evenly(line.startup),
            evenly(line.restarts),
            evenly(line.stalls),
            evenly(line.unclassified),
            line.is_estimate || share < 1 ? evenly(line.held) : 0};
  }
  const auto between = [&](std::int64_t from, std::int64_t until) {
    return static_cast<double>(line.chips) * length_of(span.within({from, until}));
  };
  const auto first = [&](std::int64_t amount) {
    return between(line.from, line.from + amount / line.chips);
  };
  const double held = between(line.from, line.until);
  return {held,
          between(line.earliest(), line.from),
          first(line.startup),
          first(line.restarts),
          between(line.until - line.stalls / line.chips, line.until),
          first(line.unclassified),
          line.is_estimate ? held : 0};
}

void for_each_month(const Span& span,
                    const std::function<void(const std::string& month, const Span&)>& use) {
  using namespace std::chrono;
  // A damaged line may have any times, and the calendar's do not reach so far.
  const Span bounded = span.within({0, std::int64_t{1} << 32});
  for (std::int64_t from = bounded.from; from < bounded.until;) {
    const year_month_day day(floor<days>(sys_seconds(seconds(from))));
    const sys_seconds next = sys_days((day.year() / day.month() + months(1)) / 1);
    const std::int64_t until =
        std::min<std::int64_t>(bounded.until, next.time_since_epoch().count());
    use(fmt::format("{}-{:02}", static_cast<int>(day.year()), static_cast<unsigned>(day.month())),
        {from, until});
    from = until;
  }
}

void for_each_day(const Span& span,
                  const std::function<void(const std::string& day, const Span&)>& use) {
  constexpr std::int64_t length = 86'400;
  for_each_month(span, [&](const std::string& month, const Span& part) {
    for (std::int64_t from = part.from - part.from % length; from < part.until; from += length) {
      const std::chrono::year_month_day day(std::chrono::floor<std::chrono::days>(time_at(from)));
      use(fmt::format("{}-{:02}", month, static_cast<unsigned>(day.day())),
          part.within({from, from + length}));
    }
  });
}

k8s::Timesheet totalled(k8s::Timesheet sheet) {
  std::map<std::pair<std::vector<std::string>, bool>, k8s::UseLine> totals;
  for (const k8s::UseLine& line : sheet.lines) {
    line.check();
    std::vector<std::pair<std::string, Span>> parts;
    for_each_month({line.earliest(), line.until}, [&](const std::string& month, const Span& part) {
      parts.emplace_back(month, part);
    });
    for (const auto& [month, part] : parts) {
      const Amounts amounts = amounts_in(line, part);
      const std::vector<std::string> key = {
          month, line.queue, line.user, line.project, line.device, line.capacity, line.reservation};
      const auto [entry, is_new] = totals.try_emplace(std::pair(key, amounts.estimated > 0));
      k8s::UseLine& total = entry->second;
      total.queue = line.queue;
      total.user = line.user;
      total.project = line.project;
      total.device = line.device;
      total.capacity = line.capacity;
      total.reservation = line.reservation;
      total.is_estimate = amounts.estimated > 0;
      total.from = is_new ? part.from : std::min(total.from, part.from);
      total.until = std::max(total.until, part.until);
      total.held += std::llround(amounts.held);
      total.queued += std::llround(amounts.queued);
      total.startup += std::llround(amounts.startup);
      total.restarts += std::llround(amounts.restarts);
      total.stalls += std::llround(amounts.stalls);
      total.unclassified += std::llround(amounts.unclassified);
    }
  }
  sheet.lines = std::ranges::to<std::vector>(totals | std::views::values);
  sheet.labels[k8s::sheet_label::totalled] = "true";
  return sheet;
}

}  // namespace slipway::usage
