#pragma once

#include <functional>

#include "app/session/session.hpp"
#include "decide/history/entry.hpp"
#include "decide/workload/runs/whereabouts.hpp"

// The part of the history that one word can mean, read without the rest.
namespace slipway::app {

// Gets each run before Kueue has been asked about it, to start the reads that will follow.
using Glimpse = std::function<void(const history::Entry&)>;

// The runs of one namespace that have had this name, newest first.
std::vector<history::Entry> read_namesakes(kube::Client& kube, const std::string& name_space,
                                           const std::string& name);

// The runs with the name that `word` is, or that has this uuid or id. Empty if that takes the whole
// history to tell, as for a title or the start of an id.
std::vector<history::Entry> read_meant_by(Session& session, const std::string& word,
                                          workload::Purpose purpose, const Glimpse& glimpse);

}  // namespace slipway::app
