const [count, size, rounds, depth] = require("fs").readFileSync(0, "utf8").split(" ").map(Number);
const down = (depth) => (depth ? down(depth - 1) + 1 : 0);
const live = [];
for (let i = 0; i < count + rounds; i++) live[i % count] = new Array(size / 8).fill(1);
console.log(live.length + down(depth));
