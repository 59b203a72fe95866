// Starts one of the programs that Brine's own commands run.
require("./load.cjs").run(process.argv[2], process.argv.slice(3));
