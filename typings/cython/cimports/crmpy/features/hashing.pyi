from crmpy.features.hashing import Scheme as Scheme
from crmpy.features.hashing import murmur32 as murmur32
from crmpy.features.hashing import murmur64 as murmur64
from crmpy.features.hashing import strnhash as strnhash
