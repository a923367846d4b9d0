#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/console.hpp"
#include "base/text.hpp"
#include "decide/health/report.hpp"

// The report as text and as JSON.
namespace slipway::health {
namespace {

using console::or_dash;
using Row = std::vector<std::string>;

constexpr std::array<std::pair<const char*, const char*>, 8> figure_titles = {
    {{"duty_cycle", "duty cycle"},
     {"tensorcore", "TensorCore use"},
     {"memory", "memory use"},
     {"memory_bandwidth", "memory bandwidth"},
     {"readiness", "nodes ready"},
     {"availability", "availability"},
     {"time_to_recover", "time to recover"},
     {"time_between_interruptions", "between interruptions"}}};

// Never rounds to 100% or to 0%, which would hide a short outage.
std::string percent(std::optional<double> value) {
  if (!value) return "-";
  return fmt::format("{:.1f}%",
                     *value > 0 && *value < 100 ? std::clamp(*value, 0.1, 99.9) : *value);
}

std::string duration(std::optional<double> in_seconds) {
  return in_seconds ? format_duration(Duration(std::llround(1000 * *in_seconds))) : "-";
}

std::string shares_cell(const Shares& shares) {
  std::vector<std::string> parts;
  for (const auto& [name, share] : shares) parts.push_back(name + " " + percent(share));
  return or_dash(joined(parts, ", "));
}

Row figure_row(const std::string& pool, const char* title, const Figure& figure) {
  if (figure.missing) return {pool, title, "-", "missing: " + figure.missing->message};
  if (!figure.history.empty())
    return {pool, title, percent(figure.value), sparkline(figure.history)};
  return {pool, title, duration(figure.value), "over " + count_of(figure.count, "period")};
}

std::string figures_table(const Report& report) {
  console::Table rows = {{"POOL", "MEASURE", "MEAN", "HISTORY"}};
  const auto add = [&](const std::string& name, const Figures& figures) {
    for (const auto& [key, title] : figure_titles) {
      if (figures.contains(key)) rows.push_back(figure_row(name, title, figures.at(key)));
    }
  };
  for (const PoolHealth& pool : report.pools) add(pool.name, pool.figures);
  add("all slices", report.figures);
  return console::format_table(rows);
}

std::string pools_table(const std::vector<PoolHealth>& pools) {
  using cluster::PoolCounts;
  console::Table rows = {{"POOL", "STATUS", "READY_NODES", "MISSING_HOSTS", "CHIPS", "IDLE",
                          "UNALLOCATABLE", "STATUS_IN_WINDOW", "UNAVAILABLE_FOR"}};
  for (const PoolHealth& pool : pools) {
    rows.push_back({pool.name, or_dash(pool.status), pool.cell(&PoolCounts::ready_nodes),
                    pool.cell(&PoolCounts::missing_hosts), pool.cell(&PoolCounts::chips),
                    pool.cell(&PoolCounts::idle_chips), pool.cell(&PoolCounts::unallocatable_chips),
                    shares_cell(pool.statuses), shares_cell(pool.unavailability)});
  }
  return console::format_table(rows);
}

Row row_of(const Holder& it) {
  const std::string verdict = it.missing        ? "unknown: " + it.missing->message
                              : it.idle == true ? "yes"
                                                : "no";
  return {it.name,
          it.name_space,
          std::to_string(it.chips),
          percent(it.duty_cycle.mean()),
          percent(it.tensorcore.mean()),
          verdict};
}

Row row_of(const NodeCondition& it) {
  return {or_dash(it.node), or_dash(it.pool), or_dash(it.condition) + "=" + or_dash(it.status),
          std::to_string(it.samples)};
}

Row row_of(const Interruption& it) {
  return {or_dash(it.pool), it.kind, it.reason, std::to_string(it.nodes)};
}

Row row_of(const Repair& it) {
  return {it.started,           or_dash(it.pool), or_dash(it.node),
          duration(it.seconds), it.status,        or_dash(it.error)};
}

Row row_of(const recovery::StruckHost& it) {
  return {it.node, or_dash(it.pool), std::to_string(it.strikes), std::to_string(it.runs),
          it.last, it.last_reason};
}

template <class T>
std::string section_text(const Section<T>& section, const std::string& title, Row header) {
  if (section.items.empty()) {
    return fmt::format("\n{}: {}\n", title,
                       section.missing ? "missing: " + section.missing->message : "none");
  }
  console::Table rows = {std::move(header)};
  for (const T& item : section.items) rows.push_back(row_of(item));
  return fmt::format("\n{}\n{}", title, console::format_table(rows));
}

void put_figures(Json& owner, const Figures& figures) {
  for (const auto& [name, figure] : figures) {
    Json& shown = owner[name] = {{"unit", figure.history.empty() ? "seconds" : "percent"},
                                 {"value", figure.value},
                                 {"missing", figure.missing}};
    if (figure.history.empty()) {
      shown["count"] = figure.value ? Json(figure.count) : Json();
    } else {
      shown["history"] = figure.history;
    }
  }
}

template <class T>
void put_section(Json& report, const char* key, const Section<T>& section) {
  const bool is_known = !section.items.empty() || !section.missing;
  report[key] = is_known ? Json(section.items) : Json();
  if (!is_known) report["missing"][key] = section.missing;
}

}  // namespace

void to_json(Json& json, const Holder& holder) {
  json = {{"namespace", holder.name_space},
          {"name", holder.name},
          {"chips", holder.chips},
          {"since", format_time(holder.since)},
          {"duty_cycle", holder.duty_cycle.mean()},
          {"tensorcore", holder.tensorcore.mean()},
          {"idle", holder.idle},
          {"missing", holder.missing}};
}

void to_json(Json& json, const NodeCondition& it) {
  json = {{"node", text_or_null(it.node)},
          {"pool", text_or_null(it.pool)},
          {"condition", text_or_null(it.condition)},
          {"status", text_or_null(it.status)},
          {"samples", it.samples}};
}

void to_json(Json& json, const Interruption& it) {
  json = {{"pool", text_or_null(it.pool)},
          {"kind", it.kind},
          {"reason", it.reason},
          {"nodes", it.nodes}};
}

void to_json(Json& json, const Repair& it) {
  json = {{"operation", text_or_null(it.operation)},
          {"pool", text_or_null(it.pool)},
          {"node", text_or_null(it.node)},
          {"started", it.started},
          {"seconds", it.seconds},
          {"status", it.status},
          {"error", text_or_null(it.error)}};
}

void to_json(Json& json, const PoolHealth& pool) {
  cluster::to_json(json, pool);
  put_figures(json, pool.figures);
  json["statuses"] = pool.statuses.empty() ? Json() : Json(pool.statuses);
  json["unavailability"] = pool.unavailability.empty() ? Json() : Json(pool.unavailability);
}

void to_json(Json& json, const Report& report) {
  json = {{"cluster", text_or_null(report.cluster)},
          {"source", text_or_null(report.source)},
          {"simulated", report.simulated},
          {"window", report.window},
          {"chips", report.chips},
          {"pools", report.pools},
          {"findings", report.findings},
          {"missing", Json::object()}};
  json["window"]["step_seconds"] = step_of(report.window).count();
  put_figures(json, report.figures);
  put_section(json, "node_conditions", report.node_conditions);
  put_section(json, "interruptions", report.interruptions);
  put_section(json, "repairs", report.repairs);
  put_section(json, "strikes", report.strikes);
  put_section(json, "workloads", report.workloads);
}

std::string sparkline(const std::vector<std::optional<double>>& history) {
  constexpr std::array<const char*, 8> bars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  // Only 100% fills the bar.
  for (const std::optional<double>& value : history)
    line +=
        value ? bars.at(static_cast<std::size_t>(std::clamp(*value, 0.0, 100.0) * 7 / 100)) : "·";
  return line;
}

std::string report_text(const Report& report) {
  std::string text = fmt::format(
      "Health from {} to {}{}. Each bar is {}; a dot has no sample.\n{}\n",
      format_time(report.window.since), format_time(report.window.until),
      report.source.empty() ? "" : ", by " + report.source, format_duration(step_of(report.window)),
      report.simulated ? "The chips are simulated: their use is that of their pods on the CPU.\n"
                       : "");
  text += report.findings.empty() ? "No findings.\n" : findings_text(report.findings);
  text += "\n" + pools_table(report.pools) + "\n" + figures_table(report);
  text += section_text(
      report.workloads,
      report.simulated ? "Workloads that hold chips (simulated)" : "Workloads that hold chips",
      {"WORKLOAD", "NAMESPACE", "CHIPS", "DUTY_CYCLE", "TENSORCORE", "IDLE"});
  text += section_text(report.node_conditions, "Troubled nodes",
                       {"NODE", "POOL", "CONDITION", "SAMPLES"});
  text += section_text(report.interruptions, "Interruptions", {"POOL", "KIND", "REASON", "NODES"});
  text += section_text(report.strikes, "Strikes against hosts",
                       {"NODE", "POOL", "STRIKES", "RUNS", "LAST", "REASON"});
  return text + section_text(report.repairs, "Repairs",
                             {"STARTED", "POOL", "NODE", "TOOK", "STATUS", "ERROR"});
}

}  // namespace slipway::health
