mode: offline
project: detectbench
entity: null
group: null # null is one group per command.
