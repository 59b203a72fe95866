/** The values of `os_family` whose packages Brine manages. `state.check` reports any other. */
export const PACKAGE_FAMILIES = ["Debian", "RedHat", "Suse"];
