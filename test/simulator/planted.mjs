/**
 * Faults to plant in a build of the simulator, to show that it finds them. Each replaces text in one file, and
 * names the violation that must follow. The product itself has no such switches.
 */
export const PLANTED = {};
