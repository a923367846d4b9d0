#pragma once

#include "base/time.hpp"
#include "model/k8s/ledger.hpp"

// How a run's use gets from its ledger, which is bounded, to the timesheets, which last. The write
// that ends an attempt also makes its line, and the ledger keeps that line until a sheet has it.
namespace slipway::ledger {

inline constexpr std::size_t lines_in_sheet = 200;
// A run may ask for any number of chips, and wait for them.
inline constexpr std::int64_t most_chips_believed = 1'000'000;

std::int64_t unix_seconds(Time time);
// Zero if it is no time.
std::int64_t unix_seconds(const std::string& time);

// Makes a line of all the time of ended attempts that has none yet.
void make_lines(k8s::Ledger& ledger);

// For each attempt, the line of all its time as if it had one chip, so that its amounts are
// seconds. One that lasts is counted up to `time`.
std::vector<k8s::UseLine> seconds_of_attempts(k8s::Ledger ledger, Time time);

// Notes since when the attempt under way has made no progress; empty if it does. A stall that is
// over at `time` gets a line.
void follow_stall(k8s::Ledger& ledger, const std::string& since, const std::string& time);

// When the run began to wait for quota; empty unless it waits.
std::string waiting_since(const k8s::Ledger& ledger);
// For a wait that no attempt follows.
void make_line_of_wait(k8s::Ledger& ledger, const std::string& from, const std::string& until);

// The lines up to this number are in sheets.
std::int64_t lines_filed(const k8s::Ledger& ledger);
// All the rest of the run's use, with what lasts counted up to `time`.
std::vector<k8s::UseLine> lines_unfiled(k8s::Ledger ledger, Time time);

// Takes from `lines`, which are one run's in their order, those that the sheet has, and then moves
// to it those for which it has room. True if it has changed. A full sheet never takes another, so
// whoever goes through the same sheets with the same lines adds nothing.
bool file_in(k8s::Timesheet& sheet, std::vector<k8s::UseLine>& lines);

}  // namespace slipway::ledger
