#pragma once

#include <span>
#include <string_view>

#include "decide/why/reason.hpp"

// Messages that the training stack prints when it fails, and what each means.
namespace slipway::why {

struct Signature {
  enum class Role {
    // It says what went wrong.
    cause,
    // It may be the cause, or may follow from another worker's failure.
    symptom,
    // The worker only waited for another, or lost it.
    victim,
    // A launcher says that its child ended, which adds nothing.
    echo,
  };

  // Capitals do not matter.
  std::string_view fragment;
  FailureClass failure_class;
  Role role;
  // What to do, as a clause.
  std::string_view advice;
  // Where the fragment was read.
  std::string_view source;
};

// An earlier one wins, so the more exact come first.
std::span<const Signature> signatures();

// Null if the text holds none.
const Signature* signature_in(std::string_view text);

}  // namespace slipway::why
