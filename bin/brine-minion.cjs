#!/usr/bin/env node
require("./load.cjs").run("brine-minion", process.argv.slice(2));
