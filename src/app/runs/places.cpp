#include "app/runs/places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "app/queues/queues.hpp"
#include "app/runs/ledgers.hpp"
#include "app/runs/runs.hpp"
#include "app/session/permission.hpp"
#include "app/submit/services.hpp"
#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/stored.hpp"
#include "base/text.hpp"
#include "decide/queues/members.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::app {
namespace {

using workload::Namesake;
using workload::Purpose;
using workload::Whereabouts;

// A probe is so small that a cluster's queues can all be asked in one round trip.
constexpr std::size_t most_probes_at_once = 64;

// The JobSets, services and ledgers of that name, in one namespace or with "" in all.
std::vector<Namesake> namesakes_in(kube::Client& kube, const std::string& name_space,
                                   const std::string& name, Purpose purpose) {
  std::vector<k8s::Object> live;
  std::vector<k8s::Object> services;
  std::vector<k8s::Ledger> ledgers;
  run_together({[&] {
                  live = kube.list<k8s::Object>({k8s::kinds::job_set, name_space},
                                                {{"fieldSelector", "metadata.name=" + name}});
                },
                [&] { services = deployments_serving(kube, name_space, name); },
                [&] {
                  if (purpose == Purpose::read)
                    ledgers = list_ledgers(kube, name_space, k8s::ledger_label::name + "=" + name);
                }});
  append_all(live, std::move(services));
  std::vector<Namesake> found;
  for (const k8s::Object& it : live) {
    if (it.name == name)
      found.push_back({it.name_space, it.annotation(k8s::annotation::submitter)});
  }
  for (const k8s::Ledger& it : ledgers) {
    if (it.run.name == name) found.push_back({it.name_space, it.run.submitter, true});
  }
  return found;
}

void search_teams(Session& session, Whereabouts& seen, Purpose purpose, const Expect& expect) {
  const auto read = [&kube = session.kube(), home = seen.home, name = seen.name,
                     purpose](const std::string& space) {
    std::vector<Namesake> found;
    if (space != home) found = namesakes_in(kube, space, name, purpose);
    std::erase_if(found, [&](const Namesake& it) { return it.name_space == home; });
    return found;
  };
  Places places;
  seen.elsewhere = search_places(session, read, expect, &places);
  seen.user = places.user;
  seen.is_member = !places.own.empty();
}

Path places_file(kube::Client& kube) {
  return cache_dir() / "places" / (sha256_hex(kube.endpoint().url).substr(0, 32) + ".json");
}

struct LastPlaces : View {
  std::vector<std::string> name_spaces = at("namespaces");
};

}  // namespace

bool may_list(kube::Client& kube, const k8s::Ref& collection) try {
  kube.send({.url = collection.path() + "?limit=1&includeObject=None",
             .headers = {{"Accept", "application/json;as=Table;v=v1;g=meta.k8s.io"}}},
            "list " + collection.label());
  return true;
} catch (const http::StatusError& error) {
  if (error.status() != 403 && error.status() != 404) throw;
  return error.status() == 404;
}

Places read_places(Session& session) {
  Places places{.home = session.name_space()};
  if (!session.target().name_space.empty()) return places;
  kube::Client& kube = session.kube();
  std::vector<queues::Queue> all;
  Identity identity;
  run_together({[&] { all = read_visible_queues(kube); },
                [&] { places.sees_all = may_list(kube, {k8s::kinds::job_set}); },
                [&] {
                  try {
                    identity = current_identity(kube);
                  } catch (const http::StatusError& error) {
                    // Kubernetes tells users who they are only from 1.28 on.
                    if (error.status() != 403 && error.status() != 404) throw;
                  }
                }});
  places.user = identity.user;
  for (const queues::Queue& queue : all) {
    if (queue.is_default() || queue.name_space == places.home) continue;
    places.teams.insert(queue.name_space);
    if (queues::is_bound_to(queue, identity.user, identity.groups))
      places.own.insert(queue.name_space);
  }
  return places;
}

std::vector<std::string> namespaces_to_read(kube::Client& kube, const Places& places,
                                            bool is_thorough) {
  std::set<std::string> readable = places.own;
  if (is_thorough) {
    std::mutex mutex;
    const auto probe = [&](const std::string& it) {
      if (places.own.contains(it) || !may_list(kube, {k8s::kinds::job_set, it})) return;
      const std::scoped_lock lock(mutex);
      readable.insert(it);
    };
    for_all(places.teams, probe, most_probes_at_once);
  }
  std::vector spaces = {places.home};
  spaces.insert(spaces.end(), readable.begin(), readable.end());
  return spaces;
}

std::set<std::string> namespaces_of(Session& session) {
  Places places = read_places(session);
  if (places.sees_all) places.own = places.teams;
  return std::ranges::to<std::set>(namespaces_to_read(session.kube(), places, true));
}

void read_each(const std::vector<std::string>& spaces,
               const std::function<void(std::size_t)>& read) {
  std::vector<std::exception_ptr> refusals(spaces.size());
  for_all(std::views::iota(std::size_t{0}, spaces.size()), [&](std::size_t i) {
    try {
      read(i);
    } catch (const http::StatusError& error) {
      if (error.status() != 403) throw;
      refusals[i] = std::current_exception();
    }
  });
  if (!spaces.empty() && !std::ranges::contains(refusals, std::exception_ptr()))
    std::rethrow_exception(refusals.front());
}

// The cache only saves time, so a corrupt or unwritable one is the same as none.
std::set<std::string> places_of_last_search(kube::Client& kube) try {
  constexpr std::size_t most_guesses = 4;
  std::set<std::string> spaces;
  for (const std::string& it : decode<LastPlaces>(read_stored(places_file(kube))).name_spaces) {
    if (spaces.size() < most_guesses && is_lower_word(it, "-", 63)) spaces.insert(it);
  }
  return spaces;
} catch (const std::exception&) {
  return {};
}

void remember_places(kube::Client& kube, const std::set<std::string>& spaces) try {
  if (spaces.empty()) {
    std::filesystem::remove(places_file(kube));
  } else {
    write_stored(places_file(kube), {{"namespaces", spaces}});
  }
} catch (const std::exception&) {
  return;
}

std::string locate_run(Session& session, const std::string& name, Purpose purpose,
                       const std::function<bool(const std::string&)>& look, const Expect& expect) {
  // A cluster that does not exist must not pass for a run that does not.
  kube::Client& kube = session.kube();
  const SharedReads sharing;
  const Expect expect_all = [&](const std::string& space) {
    expect_run(kube, space, name);
    if (expect) expect(space);
  };
  Whereabouts seen{.name = name, .home = session.name_space()};
  expect_all(seen.home);
  if (!session.target().name_space.empty()) {
    look(seen.home);
    return seen.home;
  }
  std::exception_ptr failure;
  const auto look_at_home = [&] {
    try {
      if (look(seen.home)) seen.at_home = Whereabouts::AtHome::found;
    } catch (const Error& error) {
      const bool is_refused = http::status_of(error) == 403;
      if (!is_refused && error.code() != ErrorCode::not_found) throw;
      if (is_refused) seen.at_home = Whereabouts::AtHome::refused;
      failure = std::current_exception();
    }
  };
  const auto search = [&] { search_teams(session, seen, purpose, expect_all); };
  if (purpose == Purpose::change) {
    run_together({look_at_home, search});
  } else {
    const bool is_likely_elsewhere = !places_of_last_search(kube).empty();
    // A failed search is nothing to a run that is at home.
    std::exception_ptr unsearched;
    const auto search_early = [&] {
      try {
        if (is_likely_elsewhere) search();
      } catch (const Error&) {
        unsearched = std::current_exception();
      }
    };
    run_together({look_at_home, search_early});
    if (seen.at_home != Whereabouts::AtHome::found) {
      if (unsearched) std::rethrow_exception(unsearched);
      if (!is_likely_elsewhere) search();
    }
  }
  std::string meant = namespace_meant(seen, purpose);
  if (meant.empty() || meant == seen.home) {
    if (seen.at_home == Whereabouts::AtHome::refused && seen.is_member) {
      throw Error(ErrorCode::not_found, fmt::format("workload \"{}\" was not found", name),
                  "none of your queues has it", "see them with `slipway workload list`");
    }
    if (failure) std::rethrow_exception(failure);
    return seen.home;
  }
  if (seen.at_home != Whereabouts::AtHome::refused)
    console::note(fmt::format("Workload \"{}\" is in namespace \"{}\".", name, meant));
  expect_all(meant);
  look(meant);
  return meant;
}

workload::Run run_called(Session& session, const std::string& name, Purpose purpose,
                         const Expect& expect) {
  std::optional<workload::Run> run;
  const auto look = [&](const std::string& it) {
    run = find_run(session.kube(), it, name);
    return run.has_value();
  };
  const std::string name_space = locate_run(session, name, purpose, look, expect);
  if (!run) throw workload_not_found(session.kube(), name_space, name);
  return std::move(*run);
}

std::string namespace_for_queue(Session& session, const std::optional<std::string>& queue) {
  std::string home = session.name_space();
  if (queue) {
    const queues::Queue named = require(read_queue_settings(session.kube()), *queue);
    return named.is_default() ? home : named.name_space;
  }
  if (!session.target().name_space.empty()) return home;
  if (may_list(session.kube(), {k8s::kinds::job_set, home})) return home;
  const Places places = read_places(session);
  if (places.own.size() < 2) return places.own.empty() ? home : *places.own.begin();
  throw usage_error("cannot tell which of your queues is meant",
                    "you are in those of the namespaces " + quoted_names(places.own),
                    "add --queue or --namespace");
}

}  // namespace slipway::app
