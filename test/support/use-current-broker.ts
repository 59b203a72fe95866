import { NO_CURRENT_BROKER } from "../../scripts/current-broker.mjs";

if (!process.env.BRINE_CURRENT_NATS_SERVER) throw new Error(NO_CURRENT_BROKER);
process.env.BRINE_NATS_SERVER = process.env.BRINE_CURRENT_NATS_SERVER;
