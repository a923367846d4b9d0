// What each host reported of itself.

#include "readiness/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"
#include "support/version.hpp"

namespace slipway::readiness {
namespace {

const std::string replace_it = "cordon the node, and ask Google to repair its host";

// The oldest driver branch that knows each GPU.
const StringMap oldest_drivers = {{"a100", "450"}, {"l4", "525"},   {"h100", "525"},
                                  {"h200", "550"}, {"b200", "570"}, {"gb200", "570"}};

// How JAX's name for each TPU starts.
const StringMap tpu_models = {{"v3", "TPU v3"},  {"v4", "TPU v4"},  {"v5litepod", "TPU v5"},
                              {"v5p", "TPU v5"}, {"v6e", "TPU v6"}, {"tpu7", "TPU7"},
                              {"tpu7x", "TPU7x"}};

// "h100", of the family "h100-mega-80gb".
std::string chip_of(const Device& device) {
  return device.family.substr(0, device.family.find('-'));
}

std::string error_in(const Json& part) { return text_field(part, {"error"}); }

// "0.8.1", of "0.8.1.dev20250101".
std::string release_of(const std::string& version) {
  const std::string numbers = version.substr(0, version.find_first_not_of("0123456789."));
  return numbers.substr(0, numbers.find_last_not_of('.') + 1);
}

}  // namespace

void Judge::fail(const std::string& check, const Host& host, std::string detail, std::string next,
                 Blame blame) {
  findings_.push_back({check, host.name, Verdict::fail, std::move(detail), std::move(next), blame});
}

void Judge::pass(const std::string& check, const Host& host, std::string detail, bool needs_chip) {
  const Verdict verdict = needs_chip && capacity_.is_simulated ? Verdict::simulated : Verdict::pass;
  findings_.push_back({check, host.name, verdict, std::move(detail)});
}

void Judge::skip(const std::string& check, const Host& host, std::string detail) {
  findings_.push_back({check, host.name, Verdict::skipped, std::move(detail)});
}

bool Judge::has_failed(const Unit& unit) const {
  return std::ranges::any_of(findings_, [&](const Finding& it) {
    return it.verdict == Verdict::fail && std::ranges::contains(unit.hosts, it.host, &Host::name);
  });
}

// Null, with a finding, if the host's probe gave none.
Json Judge::report_of(const std::string& check, const Host& host, const Outcome& outcome) {
  const auto ending = outcome.endings.find(host.name);
  if (outcome.waited) {
    skip(check, host, "its probe did not get its turn: " + outcome.trouble);
  } else if (ending == outcome.endings.end()) {
    fail(check, host, "its probe did not end: " + outcome.trouble,
         "cure that, or give a longer --timeout", Blame::never);
  } else if (Json report = try_parse_json(ending->second.message); report.is_object()) {
    return report;
  } else {
    fail(check, host, fmt::format("its probe exited with {}", ending->second.exit_code),
         "check that the image has bash and Python 3.9 or later", Blame::if_others_pass);
  }
  return nullptr;
}

void Judge::devices(const Host& host, const Json& devices) {
  const Device& device = capacity_.device;
  const auto count = integer_field(devices, {"count"});
  if (!error_in(devices).empty()) {
    return fail("devices", host, error_in(devices), "check the driver of pool " + host.pool,
                Blame::if_others_pass);
  }
  // TPU7x shows each half of a chip as a device.
  if (count != device.chips_per_host &&
      count != std::int64_t{device.chips_per_host} * device.containers_per_host) {
    return fail("devices", host,
                fmt::format("the pod sees {} of {} devices", count, device.chips_per_host),
                replace_it, Blame::always);
  }
  for (const Json& gpu : field(devices, {"gpus"})) {
    const std::string name = text_field(gpu, {"name"});
    const auto words = split(replace_all(lower_case(name), "-", " "), ' ');
    if (std::ranges::contains(words, chip_of(device))) continue;
    return fail("devices", host, fmt::format("it has an {}, and not {}", name, device.accelerator),
                "check the labels of pool " + host.pool, Blame::if_others_pass);
  }
  pass("devices", host, fmt::format("{} of {}", device.chips_per_host, device.accelerator));
  if (device.kind == DeviceKind::gpu) gpus(host, field(devices, {"gpus"}));
}

void Judge::gpus(const Host& host, const Json& gpus) {
  bool has_ecc = true;
  bool has_link = true;
  int index = 0;
  for (const Json& gpu : gpus) {
    const auto errors = parse_integer(text_field(gpu, {"ecc"}));
    const auto width = parse_integer(text_field(gpu, {"width"}));
    const auto full_width = parse_integer(text_field(gpu, {"full_width"}));
    if (errors > 0) {
      fail("ecc", host, fmt::format("GPU {} has {}", index, count_of(*errors, "uncorrected error")),
           replace_it, Blame::always);
    }
    if (width && width < full_width) {
      fail("link", host, fmt::format("GPU {} uses {} of {} PCIe lanes", index, *width, *full_width),
           replace_it, Blame::if_others_pass);
    }
    has_ecc &= errors == 0;
    has_link &= width && width >= full_width;
    if (index++ > 0) continue;
    if (!errors) skip("ecc", host, "nvidia-smi reports no count");
    if (!width) skip("link", host, "nvidia-smi reports no width");
  }
  if (has_ecc) pass("ecc", host, "no uncorrected errors");
  if (has_link) pass("link", host, "every GPU has all its PCIe lanes");
}

void Judge::versions(const Host& host, const Json& report) {
  const Device& device = capacity_.device;
  const std::string jax = text_field(report, {"versions", "jax"});
  const std::string libtpu = text_field(report, {"versions", "libtpu"});
  const Json& gpus = field(report, {"devices", "gpus"});
  const std::string driver = gpus.empty() ? "" : release_of(text_field(gpus.front(), {"driver"}));
  const auto oldest = oldest_drivers.find(chip_of(device));
  const std::string other_image = "give a --docker-image with JAX for this hardware";
  if (oldest != oldest_drivers.end() && is_older(driver, oldest->second)) {
    fail("versions", host,
         fmt::format("the driver is {}, and {} is needed", driver, oldest->second),
         "give pool " + host.pool + " a newer driver", Blame::if_others_pass);
  } else if (jax.empty() && capacity_.is_simulated) {
    skip("versions", host, "there is no JAX on the sandbox's PATH");
  } else if (jax.empty()) {
    fail("versions", host, "the image has no JAX", other_image, Blame::never);
  } else if (is_older(release_of(jax), device.minimum_jax)) {
    fail("versions", host, fmt::format("JAX is {}, and {} is needed", jax, device.minimum_jax),
         other_image, Blame::never);
  } else if (device.kind == DeviceKind::tpu && libtpu.empty() && !capacity_.is_simulated) {
    fail("versions", host, "the image has no libtpu", other_image, Blame::never);
  } else {
    pass("versions", host,
         "JAX " + jax + (libtpu.empty() ? "" : ", libtpu " + libtpu) +
             (driver.empty() ? "" : ", driver " + driver));
  }
}

void Judge::surroundings(const Host& host, const Json& report, std::size_t storages) {
  const std::string who =
      fmt::format("account {} of namespace {}", identity_.account, identity_.name_space);
  const std::string policies = "the NetworkPolicies of namespace " + identity_.name_space;
  const auto check = [&](const char* name, const std::string& error, const std::string& detail,
                         const std::string& next, bool needs_chip) {
    if (error.empty()) return pass(name, host, detail, needs_chip);
    fail(name, host, error, next, Blame::if_others_pass);
  };
  const auto first_of = [&](const char* part) -> std::string {
    const StringMap errors = string_map_field(report, {part});
    return errors.empty() ? "" : errors.begin()->first + ": " + errors.begin()->second;
  };
  check("dns", error_in(field(report, {"dns"})), "a Service's name and the pod's own resolve",
        "check kube-dns or the node's DNS cache, and that " + policies + " allow port 53", false);

  const std::string account = text_field(report, {"identity", "account"});
  std::string refusal = error_in(field(report, {"identity"}));
  if (identity_.has_roles && account.ends_with("-compute@developer.gserviceaccount.com")) {
    refusal = fmt::format("the pod acts as its node, {}, so the queue's roles do nothing", account);
  }
  check("identity", refusal, "it gets tokens as " + account,
        fmt::format("check that pool {} has GKE's metadata server, that {} has the binding "
                    "roles/iam.workloadIdentityUser on any Google account that it names, and that "
                    "{} allow 169.254.169.254",
                    host.pool, who, policies),
        true);

  const std::string outward =
      "check Cloud NAT or Private Google Access, the firewall, and " + policies;
  if (report.contains("google")) {
    check("google-apis", error_in(field(report, {"google"})),
          "Google takes its token, and lets it list the queue's buckets",
          fmt::format("for a 403, check the roles of {}; otherwise {}", who, outward), true);
  } else {
    skip(
        "google-apis", host,
        capacity_.is_simulated ? "the sandbox has no route to Google" : "it needs DNS and a token");
  }
  if (options_.egress.empty() || !report.contains("egress")) {
    skip("egress", host, options_.egress.empty() ? "no --egress was given" : "it needs DNS");
  } else {
    check("egress", first_of("egress"), "every address answers", outward, false);
  }
  if (storages == 0) return skip("storage", host, "there is none to mount");
  check(
      "storage", first_of("storage"),
      count_of(static_cast<std::int64_t>(storages), "Storage") + " read, and written where allowed",
      "check the roles of " + who + " on it, and `slipway storage list`", false);
}

bool Judge::hosts(const Unit& unit, const Outcome& outcome, std::size_t storages) {
  bool is_fit = true;
  for (const Host& host : unit.hosts) {
    const Json report = report_of("placement", host, outcome);
    is_fit &= report.is_object() && error_in(field(report, {"dns"})).empty() &&
              !text_field(report, {"versions", "jax"}).empty();
    if (report.is_null()) continue;
    pass("placement", host, "the probe ran on the intended node", false);
    const std::size_t before = findings_.size();
    devices(host, field(report, {"devices"}));
    is_fit &= findings_[before].verdict != Verdict::fail;
    versions(host, report);
    surroundings(host, report, storages);
    const Json& processor = field(report, {"processor"});
    if (field(processor, {"correct"}) == false) {
      fail("compute", host, "its CPU gave a wrong sum", replace_it, Blame::always);
    } else if (capacity_.is_simulated && field(processor, {"speed"}).is_number()) {
      pass("compute", host, "the CPU gives the known answer");
      processor_speeds_[host.name] = field(processor, {"speed"}).get<double>();
    }
  }
  if (is_fit) return true;
  for (const Host& host : unit.hosts) {
    skip("collectives", host, "it needs JAX, DNS and the devices on each host of the slice");
  }
  return false;
}

bool Judge::chips(const Unit& unit, const Outcome& outcome) {
  const Device& device = capacity_.device;
  const Blame alone = unit.hosts.size() == 1 ? Blame::if_others_pass : Blame::never;
  const std::string links = "check the links between the chips; on a slice, recreate its pool";
  const std::string task = options_.burn_in_seconds > 0 ? "burn-in" : "compute";
  bool is_fit = true;
  for (const Host& host : unit.hosts) {
    const Json report = report_of("collectives", host, outcome);
    const std::string backend = text_field(report, {"backend"});
    const std::string model = text_field(report, {"model"});
    is_fit &= !backend.empty();
    if (report.is_null()) continue;
    if (backend.empty()) {
      fail("collectives", host, error_in(report), links, alone);
      continue;
    }
    const auto known = tpu_models.find(device.family);
    if (!capacity_.is_simulated &&
        (backend == "cpu" || (known != tpu_models.end() && !model.starts_with(known->second)))) {
      fail("devices", host, fmt::format("JAX finds {}, and not {}", model, device.accelerator),
           "check that the image's JAX is built for this hardware", Blame::if_others_pass);
      continue;
    }
    const Json& chips = field(report, {"chips"});
    if (!capacity_.is_simulated && std::ssize(chips) < device.chips_per_host) {
      fail("devices", host,
           fmt::format("JAX finds {} of {} devices", chips.size(), device.chips_per_host),
           replace_it, Blame::if_others_pass);
    }
    const auto wrong = std::ranges::find_if(
        chips, [](const Json& chip) { return !flag_field(chip, {"correct"}); });
    if (wrong != chips.end()) {
      fail(task, host, fmt::format("device {} gave a wrong product", wrong - chips.begin()),
           replace_it, Blame::always);
    } else if (!chips.empty()) {
      pass(task, host, "each device gives the known answer");
    }
    for (const Json& chip : chips) {
      const double speed = chip.value("tflops", 0.0);
      double& slowest = chip_speeds_.try_emplace(host.name, speed).first->second;
      slowest = std::min(slowest, speed);
    }
    const Json& gather = field(report, {"gather"});
    if (gather.empty()) {
      skip("collectives", host, "there is only one device");
    } else if (!flag_field(gather, {"correct"})) {
      fail("collectives", host, "an all-gather gave wrong data", links, alone);
    } else {
      bandwidths_[host.name] = gather.value("bandwidth", 0.0);
    }
  }
  return is_fit;
}

void Judge::own_check(const std::string& name, const Unit& unit, const Outcome& outcome) {
  const auto is_failure = [](const auto& entry) { return entry.second.exit_code != 0; };
  for (const Host& host : unit.hosts) {
    const auto ending = outcome.endings.find(host.name);
    if (ending == outcome.endings.end() && std::ranges::any_of(outcome.endings, is_failure)) {
      skip(name, host, "it was stopped when another host of its slice failed");
    } else if (ending == outcome.endings.end()) {
      report_of(name, host, outcome);
    } else if (ending->second.exit_code == 0) {
      pass(name, host, "it exited with 0");
    } else {
      fail(name, host, fmt::format("it exited with {}", ending->second.exit_code),
           "run the file with `slipway run` to see its log", Blame::if_others_pass);
    }
  }
}

}  // namespace slipway::readiness
