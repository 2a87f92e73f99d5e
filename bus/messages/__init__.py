# Building every model takes longer than a brief command's work. It is for those to set, before they
# import any message. A cluster builds all before its first fork, so that its actors share them.
build_on_use = False
