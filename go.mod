module example.com/gpucore

go 1.24
