# Commands as users of other tools type them, what the tool prints given back to it, and the shells' help.
layercheck_python_test(habits commands)
layercheck_python_test(habits giving_back)
layercheck_python_test(habits manual)
