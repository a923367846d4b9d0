namespace slipway::terraform {}
