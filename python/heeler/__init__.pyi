from . import cluster as cluster
from . import herding as herding
from . import learning as learning
from . import planning as planning
from . import pursuit as pursuit
from . import ranks as ranks
