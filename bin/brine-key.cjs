#!/usr/bin/env node
require("./load.cjs").run("brine-key", process.argv.slice(2));
