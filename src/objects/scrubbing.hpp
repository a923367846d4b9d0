#pragma once

#include "support/json.hpp"

namespace slipway::objects {

// Masks what may be a secret although no variable holds it: the annotations and volume attributes
// that users wrote, and in any text a URL's login, a private key, a token of a well-known shape,
// and the value, quoted or not, that follows a secret's name.
void scrub(Json& value);

}  // namespace slipway::objects
