#include "cluster/sources.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/text.hpp"

namespace slipway::cluster {
namespace {

using preflight::Room;

class Shopper {
 public:
  Shopper(const Request& request, const Group& group, const Observed& observed,
          const std::vector<Removal>& leaving)
      : request_(request), group_(group), observed_(observed), leaving_(leaving) {}

  // Fills as many additions as the zone's sources can. Returns whether that is all of them.
  bool fill(std::vector<Addition>& additions, const std::vector<Source>& sources,
            const std::string& zone) {
    auto next = additions.begin();
    for (const Source& source : sources) {
      if (source.zone != zone) continue;
      if (source.capacity != Capacity::reservation) {
        for (; next != additions.end(); ++next) next->source = source;
        break;
      }
      for (const Room& room : rooms_of(source)) {
        int free = room.objection.empty() ? room.free_hosts.value_or(1 << 30) : 0;
        for (; next != additions.end() && next->nodes <= free; ++next) {
          free -= next->nodes;
          next->source = source;
          next->room = room;
        }
        if (next != additions.end()) note_short(room);
      }
    }
    // So that the other checks have a whole plan to look at.
    for (auto rest = next; rest != additions.end(); ++rest) {
      rest->source = *std::ranges::find(sources, zone, &Source::zone);
      rest->room.path = path_of(rest->source);
    }
    return next == additions.end();
  }

  // Whether the pool's own reservation has room for it to grow.
  bool can_grow(const NewSize& change) {
    const Source source = change.pool.source();
    if (source.capacity != Capacity::reservation) return true;
    return std::ranges::any_of(rooms_of(source), [&](const Room& room) {
      const int more = change.nodes - change.pool.initial_nodes;
      if (room.objection.empty() && room.free_hosts.value_or(more) >= more) return true;
      note_short(room);
      return false;
    });
  }

  preflight::Finding shortfall(int hosts, const std::string& remedy) const {
    return {true,
            fmt::format("{} of {} must come from reservations, but {}", count_of(hosts, "host"),
                        group_.device.name, fmt::join(shortfalls_, "; ")),
            "ask for less, " + remedy};
  }

 private:
  std::string path_of(const Source& source) const {
    if (source.reservation.empty()) return "";
    return preflight::parse_reservation(source.reservation, request_.project).path();
  }

  // The plan deletes pools before it makes any.
  int hosts_leaving(const Room& room) const {
    int hosts = 0;
    for (const Removal& removal : leaving_) {
      const Pool& pool = removal.pool;
      if (!pool.is_lost() && pool.machine_type == group_.device.machine_type &&
          (pool.reservation + "/").starts_with(room.path + "/")) {
        hosts += pool.initial_nodes;
      }
    }
    return hosts;
  }

  std::vector<Room> rooms_of(const Source& source) const {
    const auto read = observed_.rooms.find({group_.name, source.zone});
    if (read == observed_.rooms.end()) return {{source.reservation, path_of(source)}};
    std::vector<Room> rooms = read->second;
    std::erase_if(rooms, [&](const Room& room) { return room.asked != source.reservation; });
    if (rooms.empty()) rooms.push_back({source.reservation, path_of(source), 0});
    for (Room& room : rooms) {
      if (room.free_hosts) *room.free_hosts += hosts_leaving(room);
    }
    return rooms;
  }

  void note_short(const Room& room) {
    if (shortfalls_.size() == 8) shortfalls_.emplace_back("and so on");
    if (shortfalls_.size() > 8) return;
    shortfalls_.push_back(room.objection.empty() ? fmt::format("{} has {} free", room.path,
                                                               room.free_hosts.value_or(0))
                                                 : room.objection);
  }

  const Request& request_;
  const Group& group_;
  const Observed& observed_;
  const std::vector<Removal>& leaving_;
  std::vector<std::string> shortfalls_;
};

int hosts_added(const std::vector<Addition>& additions) {
  int hosts = 0;
  for (const Addition& addition : additions) hosts += addition.nodes;
  return hosts;
}

std::vector<std::string> zones_to_try(const std::vector<Source>& sources, const std::string& held,
                                      bool may_move) {
  std::vector<std::string> zones;
  if (std::ranges::contains(sources, held, &Source::zone)) zones.push_back(held);
  for (const Source& source : sources) {
    if ((held.empty() || may_move) && !std::ranges::contains(zones, source.zone)) {
      zones.push_back(source.zone);
    }
  }
  return zones;
}

void note_other_reservations(Draft& draft, const Request& request, const Group& group,
                             const std::vector<Pool>& kept) {
  for (const Pool& pool : kept) {
    const auto is_its = [&](const Source& source) {
      if (source.reservation.empty()) return false;
      const auto asked = preflight::parse_reservation(source.reservation, request.project).path();
      const auto held = preflight::parse_reservation(pool.reservation, request.project).path();
      return (held + "/").starts_with(asked + "/");
    };
    if (pool.reservation.empty() || group.sources.empty()) continue;
    if (std::ranges::any_of(group.sources, is_its)) continue;
    draft.drift.push_back(fmt::format("{} is in reservation {}, which the request does not name",
                                      pool.name, pool.reservation));
  }
}

}  // namespace

std::vector<Source> sources_of(const Group& group, const Resize& resize) {
  if (!group.sources.empty()) return group.sources;
  std::vector<Source> sources;
  for (const Pool& pool : resize.kept) {
    if (pool.capacity != resize.kept[0].capacity) return {};
    // A sub-block holds one cube, so the next must come from its block.
    const auto end = group.slicing == Slicing::super ? pool.reservation.find("/reservationSub")
                                                     : std::string::npos;
    const Source source{pool.capacity, group.zone, pool.reservation.substr(0, end)};
    if (!std::ranges::contains(sources, source)) sources.push_back(source);
  }
  return sources;
}

std::map<std::string, std::vector<std::string>> reservations_to_read(const Group& group,
                                                                     const Resize& resize) {
  std::vector<Source> sources;
  if (!resize.added.empty()) sources = sources_of(group, resize);
  for (const auto& [pool, nodes] : resize.resized) {
    if (nodes > pool.initial_nodes) sources.push_back(pool.source());
  }
  std::map<std::string, std::vector<std::string>> by_zone;
  for (const Source& source : sources) {
    if (source.capacity != Capacity::reservation) continue;
    auto& names = by_zone[source.zone];
    if (!std::ranges::contains(names, source.reservation)) names.push_back(source.reservation);
  }
  return by_zone;
}

Resize with_sources(Draft& draft, const Request& request, const Group& group, Resize resize,
                    const Observed& observed, const Search& search, bool may_move) {
  note_other_reservations(draft, request, group, resize.kept);
  if (search.has_given_up) {
    resize.added.clear();
    return resize;
  }
  for (const auto& [key, rooms] : observed.rooms) {
    for (const Room& room : rooms) {
      if (key.first == group.name && !room.unread.empty()) draft.warn(room.unread, "");
    }
  }
  Shopper shopper(request, group, observed, resize.removed);
  for (const NewSize& change : resize.resized) {
    const int more = change.nodes - change.pool.initial_nodes;
    if (more > 0 && !shopper.can_grow(change))
      draft.findings.push_back(
          shopper.shortfall(more, "or get the rest as another group with --group"));
  }
  if (resize.added.empty()) return resize;

  std::vector<Source> sources = sources_of(group, resize);
  if (sources.empty()) {
    throw no_capacity_type("cannot create " + count_of(std::ssize(resize.added), "slice"));
  }
  std::erase_if(sources, [&](const Source& it) { return search.spent.contains({group.name, it}); });
  const std::string held = resize.kept.empty() ? "" : resize.kept[0].source().zone;
  std::optional<Resize> first_try;
  for (const std::string& zone : zones_to_try(sources, held, may_move)) {
    Resize attempt = held.empty() || zone == held
                         ? resize
                         : started_over(resize, fmt::format("{} cannot give all the slices", held));
    if (shopper.fill(attempt.added, sources, zone)) return attempt;
    if (!first_try) first_try = std::move(attempt);
  }
  draft.is_exhausted = true;
  if (first_try) {
    draft.findings.push_back(shopper.shortfall(hosts_added(first_try->added),
                                               "name another reservation too, or add --fallback"));
    return *first_try;
  }
  if (!sources.empty()) {
    draft.findings.push_back(
        {true,
         fmt::format("{} is not tried, as the slices in use are in {}", to_text(sources[0]), held),
         "to move them all, release them first with `slipway cluster release`"});
  }
  resize.added.clear();
  return resize;
}

}  // namespace slipway::cluster
