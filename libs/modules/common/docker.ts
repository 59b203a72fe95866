import { anyValue, flag, number, optional } from "../../execution/index.ts";

/**
 * Salt's switches for its own handling of arguments. Brine reads each value in either form, leaves addresses for the
 * daemon to check, and waits for the daemon as long as the job lasts.
 */
export const translationParams = {
  skip_translate: optional(anyValue),
  ignore_collisions: optional(flag),
  validate_ip_addrs: optional(flag),
  client_timeout: optional(number),
};
