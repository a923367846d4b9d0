#pragma once

#include <functional>
#include <set>

#include "app/session/permission.hpp"
#include "app/session/session.hpp"
#include "base/lists.hpp"
#include "base/sharing/shared_reads.hpp"
#include "decide/workload/runs/run.hpp"
#include "decide/workload/runs/whereabouts.hpp"

// Finding runs when the user has named no namespace, in a number of requests that does not grow
// with the cluster's queues: an admin lists all namespaces at once, and a member only their own.
namespace slipway::app {

struct Places {
  // Empty if the cluster does not say.
  std::string user;
  // The namespace that was named, or else the usual one.
  std::string home;
  // The teams' other namespaces, and of those the ones whose queue names the user or a group of
  // theirs.
  std::set<std::string> teams;
  std::set<std::string> own;
  // The user may list the JobSets of all namespaces at once.
  bool sees_all = false;

  bool has(const std::string& name_space) const {
    return name_space == home || teams.contains(name_space);
  }
};

// With --namespace, that is all there is, and nothing is read.
Places read_places(Session& session);

// It asks for one object's name, however many there are.
bool may_list(kube::Client& kube, const k8s::Ref& collection);

// `home`, and the user's own namespaces. With `is_thorough`, also each other team's that the user
// may read by some other right, which takes a request for each.
std::vector<std::string> namespaces_to_read(kube::Client& kube, const Places& places,
                                            bool is_thorough);

// `home`, and each team's namespace that the user may read.
std::set<std::string> namespaces_of(Session& session);

// Calls `read` for all of them together, and passes over those that refuse. Throws if all do.
void read_each(const std::vector<std::string>& spaces,
               const std::function<void(std::size_t)>& read);

template <class Read>
auto read_all(const std::vector<std::string>& spaces, const Read& read) {
  std::vector<decltype(read(spaces.front()))> parts(spaces.size());
  read_each(spaces, [&](std::size_t i) { parts[i] = read(spaces[i]); });
  decltype(read(spaces.front())) all;
  for (auto& part : parts) append_all(all, std::move(part));
  return all;
}

// Starts the reads that follow once a run has been found in that namespace.
using Expect = std::function<void(const std::string&)>;

// The teams' namespaces that the last search in this cluster needed. They are only a guess, by
// which the next search starts its later reads at once. Empty if the usual namespace was enough.
std::set<std::string> places_of_last_search(kube::Client& kube);
void remember_places(kube::Client& kube, const std::set<std::string>& spaces);

// What `read` finds in the namespaces where a run may be. It is called with "" for all at once,
// and if that is refused, for each of the user's. It may be called as a read ahead. The queues are
// read, into `places_read`, only if something is outside the usual namespace or the user may not
// see all.
template <class Read>
auto search_places(Session& session, const Read& read, const Expect& expect = {},
                   Places* places_read = nullptr) {
  const std::string home = session.name_space();
  if (!session.target().name_space.empty()) return read(home);
  kube::Client& kube = session.kube();
  const std::set<std::string> guessed = places_of_last_search(kube);
  if (!guessed.empty()) {
    read_ahead([&session] { read_places(session); });
    read_ahead([read, home] { read(home); });
  }
  for (const std::string& space : guessed) {
    read_ahead([read, space] { read(space); });
    if (expect) expect(space);
  }
  decltype(read(home)) found;
  const bool has_read_all = is_permitted([&] { found = read(""); });
  const auto is_at_home = [&](const auto& it) { return it.name_space == home; };
  std::set<std::string> needed;
  if (!has_read_all || !std::ranges::all_of(found, is_at_home)) {
    const Places places = read_places(session);
    const auto read_own = [&](bool is_thorough) {
      is_permitted([&] { found = read_all(namespaces_to_read(kube, places, is_thorough), read); });
    };
    if (!has_read_all) {
      read_own(places.sees_all);
      if (found.empty() && !places.sees_all && places.own != places.teams) read_own(true);
      needed = places.own;
    }
    std::erase_if(found, [&](const auto& it) { return !places.has(it.name_space); });
    for (const auto& it : found) needed.insert(it.name_space);
    needed.erase(home);
    if (places_read != nullptr) *places_read = places;
  }
  if (needed != guessed) remember_places(kube, needed);
  return found;
}

// Finds the namespace of the run that has this name, and returns it. `look` reads the run in a
// namespace, and returns false or throws not-found if it is not there. It is called for the usual
// namespace, and last for the one that is returned. If no run has the name, the outcome is that
// of the first call. `expect` is called before `look`, and for namespaces that are only likely.
std::string locate_run(Session& session, const std::string& name, workload::Purpose purpose,
                       const std::function<bool(const std::string&)>& look,
                       const Expect& expect = {});

// A job or a service that is in the cluster, found in that way.
workload::Run run_called(Session& session, const std::string& name, workload::Purpose purpose,
                         const Expect& expect = {});

// For a command about one namespace: the queue's, the one that was named, or else the usual one.
// A member who may not use that gets their own queue's. Throws if they have several.
std::string namespace_for_queue(Session& session, const std::optional<std::string>& queue);

}  // namespace slipway::app
