import { partStates } from "../common/apache.ts";

export const states = partStates("mod");
