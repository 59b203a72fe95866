import { testChaos } from "./chaos-test.ts";

testChaos(1);
