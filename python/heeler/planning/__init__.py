"""Motion planners for maps, a pendulum and your own spaces, with samplers that learn."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
