#include "decide/usage/view.hpp"

#include <fmt/format.h>

#include <regex>

#include "base/console.hpp"
#include "base/text.hpp"

namespace slipway::usage {
namespace {

using Figure = std::optional<double>;
using Words = std::vector<std::string>;

double hours(double seconds) { return seconds / 3600; }
std::string stamp(std::int64_t second) { return format_time(time_at(second)); }
Json figure_json(const Figure& figure) { return figure ? Json(*figure) : Json(); }

Json span_json(const Span& span) {
  return {{"since", stamp(span.from)},
          {"until", stamp(span.until)},
          {"seconds", span.until - span.from}};
}

std::vector<std::pair<const char*, std::string>> names_of(const RowKey& key, const Grouping& by) {
  std::vector<std::pair<const char*, std::string>> names;
  if (by.month) names.emplace_back("month", key.month);
  if (by.day) names.emplace_back("day", key.day);
  if (by.queue || by.run) names.emplace_back("namespace", key.name_space);
  if (by.queue) names.emplace_back("queue", key.queue);
  if (by.user) names.emplace_back("user", key.user);
  if (by.project) names.emplace_back("project", key.project);
  if (by.run) names.emplace_back("run", key.run);
  if (by.run) names.emplace_back("run_id", key.run_id);
  names.emplace_back("device", key.device);
  return names;
}

std::vector<std::pair<const char*, Figure>> figures_of(const Row& row) {
  const Amounts& amounts = row.amounts;
  return {{"chip_hours", hours(amounts.held)},
          {"cost", row.cost.whole()},
          {"goodput", amounts.goodput()},
          {"queued_chip_hours", hours(amounts.queued)},
          {"startup_chip_hours", hours(amounts.startup)},
          {"restart_chip_hours", hours(amounts.restarts)},
          {"stall_chip_hours", hours(amounts.stalls)},
          {"unclassified_chip_hours", hours(amounts.unclassified)},
          {"estimated_chip_hours", hours(amounts.estimated)},
          {"unpriced_chip_hours", hours(row.cost.unpriced_seconds)},
          {"known_cost", row.cost.known}};
}

Json rows_json(const std::vector<Row>& rows, const Grouping& by) {
  Json list = Json::array();
  for (const Row& row : rows) {
    Json& json = list.emplace_back();
    for (const auto& [key, name] : names_of(row.key, by)) json[key] = text_or_null(name);
    for (const auto& [key, figure] : figures_of(row)) json[key] = figure_json(figure);
    json["exact"] = row.amounts.estimated <= 0;
  }
  return list;
}

double share_used(const CapacityRow& row) { return std::min(1.0, row.used / row.present); }

Json capacity_json(const Report& report) {
  if (!report.capacity) return nullptr;
  Json rows = Json::array();
  for (const CapacityRow& row : *report.capacity) {
    rows.push_back({{"machine_type", text_or_null(row.kind.machine_type)},
                    {"capacity", row.kind.capacity},
                    {"reservation", text_or_null(row.kind.reservation)},
                    {"chip_hours", hours(row.present)},
                    {"used_chip_hours", hours(row.used)},
                    {"idle_chip_hours", hours(row.idle())},
                    {"used", share_used(row)},
                    {"idle_cost", figure_json(row.idle_cost.whole())}});
  }
  return {{"window", span_json(report.counted)}, {"rows", std::move(rows)}};
}

std::string hours_text(double seconds) { return fmt::format("{:.2f}", hours(seconds)); }

std::string held_text(const Amounts& amounts) {
  return (amounts.estimated > 0 ? "~" : "") + hours_text(amounts.held);
}

std::string percent_text(const Figure& share) {
  return share ? fmt::format("{:.0f}%", 100 * *share) : "unknown";
}

std::string name_text(const std::string& name) {
  return name.empty() ? "<unknown>" : replace_all(printable(name), "\n", " ");
}

std::string rows_table(const std::vector<Row>& rows, const Grouping& by,
                       const std::string& currency) {
  console::Table table(1);
  for (const auto& [key, name] : names_of({}, by)) table[0].push_back(upper_case(key));
  append_all(table[0],
             Words{"CHIP_HOURS", "COST", "GOODPUT", "QUEUED", "START-UP", "RESTARTS", "STALLS"});
  for (const Row& row : rows) {
    Words& cells = table.emplace_back();
    for (const auto& [key, name] : names_of(row.key, by)) {
      const std::string_view column = key;
      const bool may_be_none = column == "project" || column == "run_id";
      cells.push_back(name.empty() && may_be_none
                          ? "-"
                          : name_text(column == "run_id" ? name.substr(0, 8) : name));
    }
    const Amounts& it = row.amounts;
    append_all(cells,
               Words{held_text(it), prices::money_text(row.cost.whole(), currency),
                     it.held > 0 ? percent_text(it.goodput()) : "-", hours_text(it.queued),
                     hours_text(it.startup), hours_text(it.restarts), hours_text(it.stalls)});
  }
  return console::format_table(table);
}

std::string capacity_text(const Report& report) {
  if (!report.capacity || report.capacity->empty()) return "";
  console::Table table = {
      {"MACHINE_TYPE", "CAPACITY", "RESERVATION", "CHIP_HOURS", "USED", "IDLE", "IDLE_COST"}};
  for (const CapacityRow& row : *report.capacity) {
    table.push_back({name_text(row.kind.machine_type), row.kind.capacity,
                     console::or_dash(row.kind.reservation), hours_text(row.present),
                     percent_text(share_used(row)), hours_text(row.idle()),
                     prices::money_text(row.idle_cost.whole(), report.currency)});
  }
  return fmt::format("\nThe nodes' chips from {} to {}\n{}", stamp(report.counted.from),
                     stamp(report.counted.until), console::format_table(table));
}

Words doubts_of(const Report& report) {
  Words doubts;
  const Unseen& unseen = report.unseen;
  if (!report.name_spaces.empty())
    doubts.push_back("This covers only the runs in " + quoted_names(report.name_spaces) + ".");
  if (!unseen.unreadable.empty()) {
    doubts.push_back(
        "You may not read the timesheets of " + quoted_names(unseen.unreadable) +
        ", so runs that have gone are missing. `slipway cluster update` gives members that right.");
  }
  if (!unseen.periods.empty()) {
    Duration length{};
    for (const Span& it : unseen.periods) length += std::chrono::seconds(it.until - it.from);
    doubts.push_back(fmt::format(
        "slipway's controller was not recording for {} of this time, last until {}, so runs that "
        "came and went then may be missing.",
        format_duration(length), stamp(unseen.periods.back().until)));
  }
  if (unseen.runs > 0) {
    doubts.push_back(
        fmt::format("It leaves out {} that nobody saw end.", count_of(unseen.runs, "run")));
  }
  if (std::ranges::any_of(report.totals, [](const Row& it) { return it.amounts.estimated > 0; }))
    doubts.emplace_back("A ~ marks chip-hours of which some were not seen exactly.");
  return doubts;
}

std::string lines_text(const Words& lines) {
  return lines.empty() ? "" : joined(lines, "\n") + "\n";
}

struct Share {
  std::string name;
  std::string device;
  Amounts amounts;
  std::set<std::string> runs;
};

// By device, and then the largest first.
std::vector<Share> shares_of(const Report& report, bool by_user) {
  std::map<std::pair<std::string, std::string>, Share> sums;
  for (const Row& row : report.rows) {
    if (row.amounts.held <= 0) continue;
    const std::string name = by_user ? row.key.user : row.key.name_space + "/" + row.key.queue;
    Share& sum = sums[{row.key.device, name}];
    sum.name = name;
    sum.device = row.key.device;
    sum.amounts += row.amounts;
    if (!row.key.run.empty())
      sum.runs.insert(row.key.name_space + "/" + row.key.run + "/" + row.key.run_id);
  }
  auto shares = std::ranges::to<std::vector>(sums | std::views::values);
  std::ranges::stable_sort(shares, [](const Share& one, const Share& other) {
    return std::tie(one.device, other.amounts.held) < std::tie(other.device, one.amounts.held);
  });
  return shares;
}

std::vector<Row> devices_held(const Report& report) {
  return those_of(report.totals, [](const Row& it) { return it.amounts.held > 0; });
}

}  // namespace

Words caveats_of(const Report& report) {
  Words caveats = doubts_of(report);
  if (!report.cost.whole()) {
    caveats.push_back(
        "The whole cost is unknown, since some chips have no price. The others cost " +
        prices::money_text(report.cost.known, report.currency) + ".");
  }
  append_all(caveats, report.price_notes);
  return caveats;
}

Json to_json(const Report& report) {
  return {{"window", span_json(report.window)},
          {"namespaces", report.name_spaces.empty() ? Json() : Json(report.name_spaces)},
          {"rows", rows_json(report.rows, report.by)},
          {"totals", rows_json(report.totals, {})},
          {"cost", figure_json(report.cost.whole())},
          {"known_cost", report.cost.known},
          {"currency", report.currency},
          {"capacity", capacity_json(report)},
          {"exact", report.is_exact()},
          {"unseen",
           {{"periods", list_of(report.unseen.periods, span_json)},
            {"runs", report.unseen.runs},
            {"namespaces", report.unseen.unreadable}}},
          {"notes", caveats_of(report)}};
}

std::string to_text(const Report& report) {
  std::string text = fmt::format("Usage from {} to {}, in chip-hours\n", stamp(report.window.from),
                                 stamp(report.window.until));
  text += report.rows.empty() ? "No use is on record.\n"
                              : rows_table(report.rows, report.by, report.currency);
  if (report.rows.size() > report.totals.size())
    text += "\nIn all\n" + rows_table(report.totals, {}, report.currency);
  if (report.totals.size() > 1 && report.cost.whole())
    text += "All devices together cost " + prices::money_text(report.cost.known, report.currency) +
            ".\n";
  text += capacity_text(report);
  const Words caveats = caveats_of(report);
  return caveats.empty() ? text : text + "\n" + lines_text(caveats);
}

std::string csv_cell(const std::string& text) {
  static const std::regex is_converted(
      R"(\s*([=+\-@'].*|[0-9.$(][0-9e.,:/%$()+\- ]*|true|false|)"
      R"(([0-9]+[ \-/]?)?(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|)"
      R"(sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)[0-9 \-/]*))",
      std::regex::icase);
  std::string cell = replace_all(replace_all(printable(text), "\n", " "), "\t", " ");
  // How it begins decides, and matching takes stack in proportion to the text.
  if (std::regex_match(cell.substr(0, 300), is_converted)) cell.insert(0, "'");
  // Some spreadsheets divide cells at semicolons.
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return '"' + replace_all(cell, "\"", "\"\"") + '"';
}

std::string to_csv(const Report& report) {
  Words cells;
  for (const auto& [key, name] : names_of({}, report.by)) cells.emplace_back(key);
  for (const auto& [key, figure] : figures_of({})) cells.emplace_back(key);
  std::string text = joined(cells, ",") + ",currency\n";
  for (const Row& row : report.rows) {
    cells.clear();
    for (const auto& [key, name] : names_of(row.key, report.by)) {
      const std::string_view column = key;
      cells.push_back(column == "month" || column == "day" ? name : csv_cell(name));
    }
    for (const auto& [key, figure] : figures_of(row))
      cells.push_back(figure ? fmt::format("{:.6f}", *figure) : "");
    text += joined(cells, ",") + "," + csv_cell(report.currency) + "\n";
  }
  return text;
}

Json summary_json(const Report& report) {
  const auto shares = [&](const char* key, bool by_user) {
    Json rows = Json::array();
    for (const Share& it : shares_of(report, by_user)) {
      rows.push_back({{key, text_or_null(it.name)},
                      {"device", text_or_null(it.device)},
                      {"chip_hours", hours(it.amounts.held)},
                      {"workloads", it.runs.size()}});
    }
    return rows;
  };
  const std::vector<Row> devices = devices_held(report);
  Json by_device = Json::array();
  for (const Row& it : devices)
    by_device.push_back(
        {{"device", text_or_null(it.key.device)}, {"chip_hours", hours(it.amounts.held)}});
  const double of_one = devices.empty() ? 0 : hours(devices.front().amounts.held);
  return {{"window", span_json(report.window)},
          {"namespaces", report.name_spaces.empty() ? Json() : Json(report.name_spaces)},
          {"total", devices.size() > 1 ? Json() : Json(of_one)},
          {"exact", report.is_exact()},
          {"by_device", std::move(by_device)},
          {"by_user", shares("user", true)},
          {"by_queue", shares("queue", false)}};
}

std::string summary_text(const Report& report) {
  const Words devices = list_of(devices_held(report), [](const Row& it) {
    return held_text(it.amounts) + " of " + name_text(it.key.device);
  });
  const auto table_of = [&](const char* title, bool by_user) {
    console::Table table = {{title, "DEVICE", "CHIP_HOURS", "WORKLOADS"}};
    for (const Share& it : shares_of(report, by_user)) {
      table.push_back({name_text(it.name), name_text(it.device), held_text(it.amounts),
                       std::to_string(it.runs.size())});
    }
    return console::format_table(table);
  };
  std::string text =
      fmt::format("Chip-hours from {} to {}: {}\n", stamp(report.window.from),
                  stamp(report.window.until), devices.empty() ? "none" : joined(devices, ", "));
  if (!devices.empty()) text += table_of("USER", true) + "\n" + table_of("QUEUE", false);
  return text + lines_text(doubts_of(report));
}

}  // namespace slipway::usage
