// Cloud Billing's catalog. Its descriptions have the forms of Google's, with the SKUs that a
// careless reader would take for the right ones. Its prices are made up.

#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::string_view compute_service = "6F81-5844-456A";
constexpr std::string_view tpu_service = "E000-3F24-B8AA";
// No honest sum comes near this.
constexpr double decoy_price = 777;

// The catalog names a place, which may stand for several regions.
struct BillingPlace {
  const char* name;
  std::vector<std::string> regions;
  double factor = 1;
};

const std::vector<BillingPlace> billing_places = {
    {"Americas", {"us-central1", "us-central2", "us-east1", "us-west1"}},
    {"Columbus", {"us-east5"}},
    {"Dallas", {"us-south1"}},
    {"Las Vegas", {"us-west4"}},
    {"Virginia", {"us-east4"}},
    {"Netherlands", {"europe-west4"}, 1.25},
    {"Japan", {"asia-northeast1"}, 1.5}};

class SkuList {
 public:
  SkuList(const RoutedCall& routed, double conversion) : routed_(routed), conversion_(conversion) {}

  // `form` has {} for the place.
  void add(const std::string& form, const char* group, const char* usage, double price) {
    for (const BillingPlace& place : billing_places) {
      skus_.push_back(sku_of(fmt::format(fmt::runtime(form), place.name), group, usage,
                             price * place.factor, place));
    }
  }

  // Spot costs a quarter, flex-start a half, and calendar mode three quarters.
  void add_tpu(const std::string& name, const std::string& short_name, double price) {
    add(name + " running in {}", "TPU", "OnDemand", price);
    add(name + " attached to Spot Preemptible VMs running in {}", "TPU", "Preemptible", price / 4);
    add("DWS Defined Duration " + short_name + " running in {}", "TPU", "OnDemand", price / 2);
    add("Reserved " + (name == short_name ? name : short_name + " TPU") + " in {} in Calendar Mode",
        "TPU", "OnDemand", price * 3 / 4);
    add("Capacity Optimized " + name + " running in {}", "TPU", "OnDemand", decoy_price);
    add("Commitment v1: " + name + " running in {} for 1 Year", "TPU", "Commit1Yr", decoy_price);
  }

  // Cloud TPU's own SKUs are for eight cores, and all have the usage type OnDemand.
  void add_old_tpu(const std::string& name, double price) {
    add(name + " {}", "TPU", "OnDemand", price);
    add("Preemptible " + name + " {}", "TPU", "OnDemand", price / 4);
    add("Commitment v1: " + name + " {} for 1 Year", "TPU", "Commit1Yr", decoy_price);
  }

  void add_gpu(const std::string& name, double price) {
    add(name + " running in {}", "GPU", "OnDemand", price);
    add(name + " attached to Spot Preemptible VMs running in {}", "GPU", "Preemptible", price / 4);
    add(name + " attached to DWS Defined Duration VMs running in {}", "GPU", "OnDemand", price / 2);
    add("Reserved " + name + " in {}", "GPU", "OnDemand", 0);
    add("Commitment v1: " + name + " running in {} for 3 Years", "GPU", "Commit3Yr", decoy_price);
  }

  void add_host(const std::string& series, const std::string& part, const char* group,
                double price) {
    const std::string name = fmt::format("{} Instance {} running in {{}}", series, part);
    add(name, group, "OnDemand", price);
    add("Spot Preemptible " + name, group, "Preemptible", price / 4);
    add(fmt::format("DWS Defined Duration {} {} running in {{}}", series, part), group, "OnDemand",
        price / 2);
    for (const char* kind : {"Custom", "Sole Tenancy"}) {
      add(fmt::format("{} {} Instance {} running in {{}}", series, kind, part), group, "OnDemand",
          decoy_price);
    }
  }

  // A4 is one SKU for each GPU, and Google gives its Spot SKU the usage type OnDemand.
  void add_whole_gpu(const std::string& name, double price) {
    add(name + " running in {}", "GPU", "OnDemand", price);
    add("Spot Preemptible " + name + " running in {}", "GPU", "OnDemand", price / 4);
    add("DWS Defined Duration " + name + " running in {}", "GPU", "OnDemand", price / 2);
    add("DWS Calendar Mode " + name + " running in {}", "GPU", "OnDemand", price * 3 / 4);
    add("Commitment v1: " + name + " in {} for 1 Year", "GPU", "Commit1Yr", decoy_price);
  }

  const std::vector<Json>& skus() const { return skus_; }

 private:
  Json sku_of(const std::string& description, std::string_view group, const char* usage,
              double price, const BillingPlace& place) const {
    const std::string& service = routed_.names.at("service");
    const std::string hash = upper_case(sha256_hex(description));
    const std::string id =
        fmt::format("{}-{}-{}", hash.substr(0, 4), hash.substr(4, 4), hash.substr(8, 4));
    Json sku = StringMap{{"name", fmt::format("services/{}/skus/{}", service, id)},
                         {"skuId", id},
                         {"description", description},
                         {"serviceProviderName", "Google"}};
    sku["category"] =
        StringMap{{"serviceDisplayName", service == tpu_service ? "Cloud TPU" : "Compute Engine"},
                  {"resourceFamily", "Compute"},
                  {"resourceGroup", std::string(group)},
                  {"usageType", usage}};
    sku["serviceRegions"] = place.regions;
    Json& pricing = sku["pricingInfo"][0];
    pricing["summary"] = "Simulated by the sandbox. This is not Google's price.";
    pricing["currencyConversionRate"] = conversion_;
    pricing["effectiveTime"] = format_time(routed_.time);
    Json& expression = pricing["pricingExpression"];
    const bool is_memory = group == "RAM";
    expression["usageUnit"] = is_memory ? "GiBy.h" : "h";
    expression["baseUnit"] = is_memory ? "By.s" : "s";
    expression["baseUnitConversionFactor"] = std::int64_t{3600} << (is_memory ? 30 : 0);
    constexpr std::int64_t billion = 1'000'000'000;
    const std::int64_t nanos = std::llround(price * conversion_ * billion);
    expression["tieredRates"][0] = {{"startUsageAmount", 0},
                                    {"unitPrice",
                                     {{"currencyCode", routed_.parameter("currencyCode", "USD")},
                                      {"units", std::to_string(nanos / billion)},
                                      {"nanos", nanos % billion}}}};
    return sku;
  }

  const RoutedCall& routed_;
  double conversion_;
  std::vector<Json> skus_;
};

void add_compute_skus(SkuList& list) {
  list.add_tpu("TpuV5e", "V5e", 1);
  list.add_tpu("TpuV5p", "V5p", 4);
  list.add_tpu("TpuV6e", "V6e", 2);
  list.add_tpu("TPU7x", "TPU7x", 10);
  const std::pair<const char*, double> gpus[] = {
      {"Nvidia L4 GPU", 1},         {"RTX 6000 96GB", 2},
      {"Nvidia Tesla A100 GPU", 3}, {"Nvidia Tesla A100 80GB GPU", 4},
      {"Nvidia H100 80GB GPU", 8},  {"Nvidia H100 80GB Mega GPU", 9},
      {"H200 141GB GPU", 10},       {"Nvidia Tesla T4 GPU", decoy_price}};
  for (const auto& [name, price] : gpus) list.add_gpu(name, price);
  for (const char* series : {"G2", "G4", "A2", "A3", "A3Plus", "A3Ultra"}) {
    list.add_host(series, "Core", "CPU", 0.02);
    list.add_host(series, "Ram", "RAM", 0.002);
  }
  list.add_whole_gpu("A4 Nvidia B200 (1 gpu slice)", 16);
}

Json list_skus(const RoutedCall& routed) {
  const std::map<std::string, double> conversions = {
      {"USD", 1}, {"EUR", 0.8}, {"GBP", 0.75}, {"JPY", 150}};
  const std::string currency = routed.parameter("currencyCode", "USD");
  if (!conversions.contains(currency))
    throw Refusal(Code::unimplemented, "The sandbox has prices only in USD, EUR, GBP and JPY.");
  SkuList list(routed, conversions.at(currency));
  const std::string& service = routed.names.at("service");
  if (service == compute_service) {
    add_compute_skus(list);
  } else if (service == tpu_service) {
    list.add_old_tpu("Tpu-v3 Accelerator", 6);
    list.add_old_tpu("Tpu-v3 Pod Accelerator", 8);
    list.add_old_tpu("Tpu-v4 Pod Accelerator", 12);
  } else {
    throw Refusal(Code::unimplemented,
                  "The sandbox has the SKUs only of Compute Engine and Cloud TPU.");
  }
  Json page = page_of(routed, "skus", list.skus());
  // The last page has an empty token.
  page.emplace("nextPageToken", "");
  return with_asked_fields(routed, std::move(page));
}

}  // namespace

std::vector<Route> billing_routes() {
  return {{"GET",
           "services/{service}/skus",
           list_skus,
           {"currencyCode", "fields", "pageSize", "pageToken"}}};
}

}  // namespace slipway::sandbox
