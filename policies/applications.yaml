# Which applications `sdo serve` repairs. `sdo repair APP` needs no entry here.
format: 1

# Names of Argo CD Applications, as `name` or `namespace/name`. `*` matches any text.
repair: []
