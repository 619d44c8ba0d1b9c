/* How a test's plugin starts work on the mock of libcuda. */
#ifndef LAYERCHECK_MOCK_DRIVER_H
#define LAYERCHECK_MOCK_DRIVER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Queues `kernel`, which then takes that long by the device's clock. Any stream but 1 is a non-blocking one. */
void mock_launch(void* stream, double microseconds, void (*kernel)(const float*, float*, int64_t), const float* src,
                 float* dst, int64_t count);
/* For a kernel to call: every later call of the driver fails. */
void mock_illegal_address(void);
int mock_current_device(void);
int cuCtxSynchronize(void);

#ifdef __cplusplus
}
#endif

#endif
