#!/usr/bin/env node
require("./load.cjs").run("brine-call", process.argv.slice(2));
