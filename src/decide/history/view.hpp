#pragma once

#include "decide/history/entry.hpp"

// Choosing runs, and showing them.
namespace slipway::history {

// Every key is there, with null for what is not known.
Json summary_of(const Entry& entry);
// With the resolved operation, the Kubernetes object and the attempts.
Json details_of(const Entry& entry);
// What the run has been through, as far as the controller or any command saw it; oldest first.
std::vector<StatusChange> statuses_of(const Entry& entry);

// What `ops get` prints and a query searches, by the names that `summary_of` gives them.
struct Fact {
  std::string name;
  Words values;
};
using Facts = std::vector<Fact>;
Facts facts_of(const Entry& entry);

// Empty unless the run awaits approval and some of its manifest is masked.
std::string masking_warning(const Entry& entry);

std::string to_table(const std::vector<Entry>& entries);
std::string details_text(const Entry& entry);
std::string statuses_table(const Entry& entry);

// Polyaxon's "status:running|failed, tags:~old". Throws a usage error.
class Query {
 public:
  explicit Query(const std::string& text);
  bool holds(const Entry& entry) const;

 private:
  struct Term {
    std::string key;
    std::vector<std::string> values;
    bool is_negated = false;
  };
  std::vector<Term> terms_;
};

// The newest run of that name, or the one whose uuid or id starts so. Throws if there is none, or
// if several could be meant. `entries` are newest first.
const Entry& find(const std::vector<Entry>& entries, const std::string& word);

}  // namespace slipway::history
