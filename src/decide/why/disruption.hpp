#pragma once

#include <optional>
#include <string>

#include "decide/why/answer.hpp"
#include "decide/why/attempt.hpp"

// The ways in which an attempt ends through no fault of its command.
namespace slipway::why {

// A node's trouble or an eviction that had reached one of the attempt's pods by `until`.
std::optional<Failure> disruption_by(const Evidence& evidence, const Attempt& attempt,
                                     const std::string& until);

// A pod that the scheduler placed, and that its node's kubelet then refused to run.
std::optional<Failure> rejection_in(const Evidence& evidence, const Attempt& attempt);

// A pod of the failed Job that was told to stop, and not by the Job. `until` may be empty.
std::optional<Failure> deletion_in(const Evidence& evidence, const Attempt& attempt,
                                   const std::string& until);

// The kubelet's words on evicting or rejecting the pod; empty if it did neither.
std::string kubelet_verdict(const Evidence& evidence, const std::string& pod);

}  // namespace slipway::why
