#include "decide/usage/report.hpp"

#include "model/catalog/catalog.hpp"

namespace slipway::usage {
namespace {

// Looking a device up is slow beside adding, and a report may have a row for every run.
class Pricer {
 public:
  Pricer(const Supply& supply, const prices::Rates& rates, const std::string& region)
      : supply_(supply), rates_(rates), region_(region) {}

  const ChipKind& kind_of(const CellKey& key) {
    const auto [entry, is_new] =
        kinds_.try_emplace(ChipKind{key.row.device, key.capacity, key.reservation});
    if (is_new) {
      const Device* device = find_device(key.row.device);
      entry->second = supply_.completed(
          {device == nullptr ? "" : device->machine_type, key.capacity, key.reservation});
    }
    return entry->second;
  }

  Cost cost_of(const std::string& device, const std::string& capacity, double chip_seconds) {
    if (chip_seconds <= 0) return {};
    const auto [entry, is_new] = prices_.try_emplace(std::pair(device, capacity));
    if (is_new) entry->second = rates_.price_of(device, capacity, region_);
    const std::optional<prices::Price> price = entry->second;
    if (!price) {
      lacks_price = true;
      return {0, chip_seconds};
    }
    push_unique(origins, price->origin);
    return {price->chip_hour * chip_seconds / 3600, 0};
  }

  std::vector<prices::Origin> origins;
  bool lacks_price = false;

 private:
  const Supply& supply_;
  const prices::Rates& rates_;
  const std::string& region_;
  std::map<ChipKind, ChipKind> kinds_;
  std::map<std::pair<std::string, std::string>, std::optional<prices::Price>> prices_;
};

// The cells of one row follow each other.
void add_to(std::vector<Row>& rows, const RowKey& key, const Amounts& amounts, const Cost& cost) {
  if (rows.empty() || rows.back().key != key) rows.push_back({key});
  rows.back().amounts += amounts;
  rows.back().cost += cost;
}

}  // namespace

Cost& Cost::operator+=(const Cost& more) {
  known += more.known;
  unpriced_seconds += more.unpriced_seconds;
  return *this;
}

std::optional<double> Cost::whole() const {
  return unpriced_seconds > 0 ? std::nullopt : std::optional(known);
}

bool Report::is_exact() const {
  return unseen.periods.empty() && unseen.runs == 0 && unseen.unreadable.empty() &&
         std::ranges::none_of(totals, [](const Row& it) { return it.amounts.estimated > 0; });
}

void fill_in(Report& report, const Tally& tally, const Supply& supply, const prices::Rates& rates,
             const std::string& region) {
  Pricer pricer(supply, rates, region);
  std::map<ChipKind, double> used;
  for (const auto& [key, cell] : tally.cells()) {
    const ChipKind& kind = pricer.kind_of(key);
    used[kind] += cell.held_while_counted;
    add_to(report.rows, key.row, cell.amounts,
           pricer.cost_of(key.row.device, kind.capacity, cell.amounts.held));
  }
  std::map<std::string, Row> totals;
  for (const Row& row : report.rows) {
    Row& total = totals[row.key.device];
    total.key.device = row.key.device;
    total.amounts += row.amounts;
    total.cost += row.cost;
    report.cost += row.cost;
  }
  report.totals = std::ranges::to<std::vector>(totals | std::views::values);
  std::ranges::stable_sort(report.rows, [](const Row& one, const Row& other) {
    return std::tie(one.key.month, one.key.day, one.key.device, other.amounts.held) <
           std::tie(other.key.month, other.key.day, other.key.device, one.amounts.held);
  });

  report.counted = supply.covered();
  if (report.name_spaces.empty() && report.unseen.unreadable.empty() &&
      !report.counted.is_empty()) {
    std::vector<CapacityRow>& rows = report.capacity.emplace();
    for (const auto& [kind, present] : supply.chip_seconds()) {
      if (present <= 0) continue;
      CapacityRow row{kind, present, value_of(used, kind)};
      const Device* device = device_with_machine(kind.machine_type);
      row.idle_cost =
          pricer.cost_of(device == nullptr ? "" : device->name, kind.capacity, row.idle());
      rows.push_back(std::move(row));
    }
  }
  report.currency = rates.currency;
  if (!pricer.origins.empty()) report.price_notes.push_back(prices::origins_text(pricer.origins));
  if (pricer.lacks_price) append_all(report.price_notes, rates.problems);
}

}  // namespace slipway::usage
