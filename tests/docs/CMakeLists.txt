if(TARGET layercheck_python_worker)
  layercheck_python_test(docs transcripts)
endif()
layercheck_python_test(docs links)
