#pragma once

#include <set>

#include "cluster/draft.hpp"
#include "cluster/resize.hpp"

// Where a group's new pools come from: reservations with room, then the fallbacks in order.
namespace slipway::cluster {

// The group's own sources, or else those of the pools that it keeps, if they are of one type.
std::vector<Source> sources_of(const Group& group, const Resize& resize);

// The reservations to read before `with_sources`, by zone. Empty if no pool comes or grows.
std::map<std::string, std::vector<std::string>> reservations_to_read(const Group& group,
                                                                     const Resize& resize);

struct Search {
  // Sources that have failed in this run.
  std::set<Purchase> spent;
  // Makes do with the slices that there are.
  bool has_given_up = false;
};

// Gives each addition a source, all in one zone. A zone that has yielded slices is used up first.
// It is left, and they are given back, only if `may_move`. What is short becomes a finding.
Resize with_sources(Draft& draft, const Request& request, const Group& group, Resize resize,
                    const Observed& observed, const Search& search, bool may_move);

}  // namespace slipway::cluster
