// A stand-in for libamd_smi, declared by its own header. Of the cards of hip.cpp it knows the second.
#include <amd_smi/amdsmi.h>

#include <cstring>

// Tests set these. The library fills with ones what a card does not report.
extern "C" {
uint32_t stand_in_release, stand_in_current_watts, stand_in_average_watts;
uint64_t stand_in_count;
}

static bool is_started;
static int card;

amdsmi_status_t amdsmi_init(uint64_t flags) {
  is_started = flags == AMDSMI_INIT_AMD_GPUS;
  return is_started ? AMDSMI_STATUS_SUCCESS : AMDSMI_STATUS_INVAL;
}

amdsmi_status_t amdsmi_status_code_to_string(amdsmi_status_t status, const char** text) {
  *text = status == AMDSMI_STATUS_NOT_FOUND ? "no such card" : "invalid call";
  return AMDSMI_STATUS_SUCCESS;
}

amdsmi_status_t amdsmi_get_lib_version(amdsmi_version_t* version) {
  *version = {stand_in_release, 1, 0, ""};
  return AMDSMI_STATUS_SUCCESS;
}

amdsmi_status_t amdsmi_get_processor_handle_from_bdf(amdsmi_bdf_t at,
                                                     amdsmi_processor_handle* handle) {
  if (!is_started) return AMDSMI_STATUS_NOT_INIT;
  if (at.domain_number != 1 || at.bus_number != 0xc2 || at.device_number != 2 || at.function_number)
    return AMDSMI_STATUS_NOT_FOUND;
  *handle = &card;
  return AMDSMI_STATUS_SUCCESS;
}

amdsmi_status_t amdsmi_get_energy_count(amdsmi_processor_handle handle, uint64_t* count,
                                        float* microjoules, uint64_t* time) {
  if (handle != &card) return AMDSMI_STATUS_INVAL;
  *count = stand_in_count, *microjoules = 15.25, *time = 1;
  return AMDSMI_STATUS_SUCCESS;
}

amdsmi_status_t amdsmi_get_power_info(amdsmi_processor_handle handle, amdsmi_power_info_t* power) {
  if (handle != &card) return AMDSMI_STATUS_INVAL;
  std::memset(power, 0xFF, sizeof *power);
  power->current_socket_power = stand_in_current_watts;
  power->average_socket_power = stand_in_average_watts;
  return AMDSMI_STATUS_SUCCESS;
}

amdsmi_status_t amdsmi_get_power_cap_info(amdsmi_processor_handle handle, uint32_t sensor,
                                          amdsmi_power_cap_info_t* limit) {
  if (handle != &card || sensor) return AMDSMI_STATUS_INVAL;
  std::memset(limit, 0xFF, sizeof *limit);
  limit->power_cap = 560'000'000;
  return AMDSMI_STATUS_SUCCESS;
}

amdsmi_status_t amdsmi_get_clock_info(amdsmi_processor_handle handle, amdsmi_clk_type_t kind,
                                      amdsmi_clk_info_t* clock) {
  if (handle != &card || kind != AMDSMI_CLK_TYPE_GFX) return AMDSMI_STATUS_INVAL;
  std::memset(clock, 0xFF, sizeof *clock);
  clock->clk = 1700;
  return AMDSMI_STATUS_SUCCESS;
}
