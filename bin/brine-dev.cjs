#!/usr/bin/env node
require("./load.cjs").run("brine-dev", process.argv.slice(2));
