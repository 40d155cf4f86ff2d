# 1,200 short human proteins that ship with siplab: a demonstration, not the benchmark.
_target_: siplab.load_demo
name: demo
