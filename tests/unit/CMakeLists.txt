file(GLOB tests CONFIGURE_DEPENDS *.cpp)
slipway_tests(unit_tests SOURCES ${tests}
  LINK slipway_controller slipway_gcloud slipway_supervisor rapidcheck)
