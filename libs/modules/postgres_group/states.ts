import { roleStates } from "../common/postgres.ts";

export const states = roleStates("Group");
